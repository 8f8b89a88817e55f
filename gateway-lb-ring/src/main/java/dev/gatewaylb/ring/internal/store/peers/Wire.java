package dev.gatewaylb.ring.internal.store.peers;

import dev.gatewaylb.ring.internal.store.PinRecord;
import dev.gatewaylb.ring.internal.store.Replica;
import dev.gatewaylb.ring.pin.Digest;
import dev.gatewaylb.ring.pin.Pin;
import java.io.ByteArrayOutputStream;
import java.io.DataInput;
import java.io.DataOutput;
import java.io.DataOutputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.stream.Collectors;

/**
 * The peers' messages, format 1. A message is its version, the name of its {@link Kind}, the number of its question or 0,
 * and a body. A later release may add kinds, and add to the end of a body.
 */
final class Wire {

    static final byte VERSION = 1;

    enum Kind {
        /** A gateway's {@link Status}. */
        STATUS,
        /** A scope, and rows that were written or renewed. */
        PINS,
        /** A scope and an id, for the arbiter. Its answer is an optional record. */
        READ,
        /** The same, a record, and the instance that it replaces. Its answer is a record, and whether it is that one. */
        WRITE,
        /** The same without the instance. Its answer is a record. */
        OFFER,
        /** A scope, for the arbiter. Its answer is how many instances follow, each with its number of pins. */
        COUNT,
        /** A scope. Its answer comes after the last {@link #PAGE}. */
        TABLE,
        /** A scope and some of its rows. The next follows its answer. */
        PAGE,
        /** Its answer is for how long the gateway has seen every peer, and its report. */
        REPORT,
        /** A service and a token. Its answer is a listing. */
        LOCATE,
        ANSWER,
        /** In place of an answer that the gateway does not have. */
        REFUSAL
    }

    interface Body {

        Body EMPTY = out -> {};

        void write(DataOutput out) throws IOException;
    }

    interface Reader<T> {
        T read(DataInput in) throws IOException;
    }

    interface Writer<T> {
        void write(T item) throws IOException;
    }

    private Wire() {}

    static byte[] message(Kind kind, long question, Body body) throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        DataOutputStream out = new DataOutputStream(bytes);
        out.writeByte(VERSION);
        out.writeUTF(kind.name());
        out.writeLong(question);
        body.write(out);
        return bytes.toByteArray();
    }

    static void writeId(DataOutput out, Digest id) throws IOException {
        out.writeLong(id.high());
        out.writeLong(id.low());
    }

    static Digest readId(DataInput in) throws IOException {
        return new Digest(in.readLong(), in.readLong());
    }

    /** Its last use goes as a span, so that it expires on time by any clock. */
    static void writeRecord(DataOutput out, PinRecord record, long now) throws IOException {
        out.writeUTF(record.pin().instance());
        out.writeLong(record.pin().created());
        out.writeLong(now - record.pin().lastUsed());
        out.writeByte(record.origin().name().charAt(0));
        out.writeBoolean(record.returned());
    }

    static PinRecord readRecord(DataInput in, long now) throws IOException {
        // Many pins share few instances.
        Pin pin = new Pin(in.readUTF().intern(), in.readLong(), now - in.readLong());
        PinRecord.Origin origin = switch (in.readByte()) {
            case 'G' -> PinRecord.Origin.GUESS;
            case 'C' -> PinRecord.Origin.CLAIM;
            default -> PinRecord.Origin.DECISION;
        };
        return new PinRecord(pin, origin, in.readBoolean());
    }

    static Body rows(String scope, List<Replica.Row> rows, long now) {
        return out -> {
            out.writeUTF(scope);
            writeAll(out, rows, row -> {
                writeId(out, row.id());
                writeRecord(out, row.entry().record(), now);
            });
        };
    }

    /** What follows the scope. */
    static void readRows(DataInput in, long now, BiConsumer<Digest, PinRecord> receiver) throws IOException {
        for (int left = in.readInt(); left > 0; left--) {
            receiver.accept(readId(in), readRecord(in, now));
        }
    }

    static <T> void writeAll(DataOutput out, Collection<T> items, Writer<T> writer) throws IOException {
        out.writeInt(items.size());
        for (T item : items) {
            writer.write(item);
        }
    }

    static <T> List<T> readAll(DataInput in, Reader<T> reader) throws IOException {
        List<T> items = new ArrayList<>();
        for (int left = in.readInt(); left > 0; left--) {
            items.add(reader.read(in));
        }
        return items;
    }

    static <K, V> Map<K, V> readMap(DataInput in, Reader<K> key, Reader<V> value) throws IOException {
        return readAll(in, same -> Map.entry(key.read(in), value.read(in))).stream()
                .collect(Collectors.toMap(Map.Entry::getKey, Map.Entry::getValue));
    }

    static void writeCounts(DataOutput out, Map<String, Integer> counts) throws IOException {
        writeAll(out, counts.entrySet(), each -> {
            out.writeUTF(each.getKey());
            out.writeInt(each.getValue());
        });
    }

    static Map<String, Integer> readCounts(DataInput in) throws IOException {
        return readMap(in, DataInput::readUTF, DataInput::readInt);
    }
}
