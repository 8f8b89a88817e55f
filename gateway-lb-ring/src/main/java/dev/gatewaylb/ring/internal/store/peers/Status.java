package dev.gatewaylb.ring.internal.store.peers;

import dev.gatewaylb.ring.internal.store.DrainBoard;
import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import java.util.Map;
import java.util.Set;

/**
 * What each gateway tells all its peers once a second.
 *
 * @param now by its clock, as all its times are
 * @param addresses those at which a list may have it
 * @param tables the scopes that it has open, each with whether it has got the group's table
 * @param seen when each drain by the registry or a split began
 */
record Status(
        long now,
        Set<String> addresses,
        Map<String, Boolean> tables,
        Map<PeerBoard.Target, PeerBoard.Order> orders,
        Map<PeerBoard.Target, Long> seen)
        implements Wire.Body {

    @Override
    public void write(DataOutput out) throws IOException {
        out.writeLong(now);
        Wire.writeAll(out, addresses, out::writeUTF);
        Wire.writeAll(out, tables.entrySet(), table -> {
            out.writeUTF(table.getKey());
            out.writeBoolean(table.getValue());
        });
        Wire.writeAll(out, orders.entrySet(), each -> {
            write(out, each.getKey());
            out.writeLong(each.getValue().stamp());
            out.writeBoolean(each.getValue().drains());
            out.writeLong(each.getValue().times().began());
            out.writeLong(each.getValue().times().deadline());
        });
        Wire.writeAll(out, seen.entrySet(), each -> {
            write(out, each.getKey());
            out.writeLong(each.getValue());
        });
    }

    private static void write(DataOutput out, PeerBoard.Target target) throws IOException {
        out.writeUTF(target.service());
        out.writeUTF(target.instance());
    }

    static Status read(DataInput in) throws IOException {
        return new Status(
                in.readLong(),
                Set.copyOf(Wire.readAll(in, DataInput::readUTF)),
                Wire.readMap(in, DataInput::readUTF, DataInput::readBoolean),
                Wire.readMap(
                        in,
                        Status::readTarget,
                        same -> new PeerBoard.Order(
                                in.readLong(), in.readBoolean(), new DrainBoard.Times(in.readLong(), in.readLong()))),
                Wire.readMap(in, Status::readTarget, DataInput::readLong));
    }

    private static PeerBoard.Target readTarget(DataInput in) throws IOException {
        return new PeerBoard.Target(in.readUTF(), in.readUTF());
    }
}
