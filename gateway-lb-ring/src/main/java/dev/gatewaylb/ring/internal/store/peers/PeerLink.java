package dev.gatewaylb.ring.internal.store.peers;

import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;

import dev.gatewaylb.ring.internal.Printable;
import dev.gatewaylb.ring.internal.store.Link;
import dev.gatewaylb.ring.internal.store.PinEntry;
import dev.gatewaylb.ring.internal.store.PinRecord;
import dev.gatewaylb.ring.internal.store.Replica;
import dev.gatewaylb.ring.internal.store.StoreObserver.Operation;
import dev.gatewaylb.ring.pin.Digest;
import java.io.DataInput;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jgroups.Address;
import org.jspecify.annotations.Nullable;

/**
 * Links one group's table to the peers'. The oldest peer that has the table is its arbiter. Every gateway broadcasts what it
 * owes. Whenever the arbiter changes or two clusters merge, each takes the arbiter's whole table and owes what that lacks.
 */
final class PeerLink implements Link {

    /** Until a gateway that reaches none of its peers goes on without their table. */
    static final Duration LONGEST_SEARCH = Duration.ofSeconds(10);

    static final Duration LONGEST_TRANSFER = Duration.ofMinutes(1);

    private static final Duration PAGE_TIMEOUT = Duration.ofSeconds(10);
    private static final long RETRY = Duration.ofSeconds(1).toNanos();
    private static final int ROWS_AT_ONCE = 1_000;
    private static final CompletableFuture<Wire.Body> HEARD = completedFuture(Wire.Body.EMPTY);

    private final String scope;
    private final Replica replica;
    private final Peers peers;
    private final Fleet fleet;
    private final Consumer<PeerLink> onClose;
    private final long openedAt;
    private final CompletableFuture<Void> started = new CompletableFuture<>();
    private volatile boolean hasTable;

    /** Null until the fleet is known. */
    private volatile Fleet.@Nullable Arbiter arbiter;

    /** The arbiter whose table this one was last made equal to. */
    private volatile Fleet.@Nullable Arbiter source;

    private volatile Replica.@Nullable Transfer transfer;
    private volatile boolean transferring;
    private volatile long retryAt;

    PeerLink(String scope, Replica replica, Peers peers, Consumer<PeerLink> onClose) {
        this.scope = scope;
        this.replica = replica;
        this.peers = peers;
        this.fleet = peers.fleet;
        this.onClose = onClose;
        this.openedAt = replica.clock().nanos();
        this.retryAt = openedAt;
    }

    @Override
    public String scope() {
        return scope;
    }

    boolean hasTable() {
        return hasTable;
    }

    @Override
    public State state() {
        if (!hasTable) {
            Duration limit = transferring ? LONGEST_TRANSFER : LONGEST_SEARCH;
            return replica.clock().nanos() - openedAt < limit.toNanos() ? State.LOADING : State.NO_TABLE;
        }
        if (!fleet.isWhole() || !Objects.equals(source, arbiter)) {
            return State.CUT_OFF;
        }
        return fleet.others().isEmpty() ? State.ALONE : State.IN_STEP;
    }

    @Override
    public String trouble() {
        List<String> absent =
                fleet.strangers().stream().map(Neighbours.Stranger::address).toList();
        return (absent.isEmpty() ? "a peer does not answer." : "it has no contact with " + Printable.list(absent) + ".")
                + " Let the gateways reach each other on gateway.ring.peers.port, and give all the same secrets and routes.";
    }

    /** Follows the fleet, and sends what is owed. One thread calls it, many times a second. */
    void tick() {
        replica.sendOwed(ROWS_AT_ONCE, id -> true, this::broadcast);
        if (fleet.isKnown()) {
            Fleet.Arbiter latest = fleet.arbiterOf(scope, hasTable);
            if (latest.member() == null
                    && !hasTable
                    && fleet.strangers().stream().noneMatch(Neighbours.Stranger::mayHavePins)) {
                gotTable();
                latest = fleet.arbiterOf(scope, true);
            }
            arbiter = latest;
            Address member = latest.member();
            if (member == null) {
                source = latest;
            } else if (!latest.equals(source)
                    && !transferring
                    && replica.clock().nanos() - retryAt >= 0) {
                takeTable(latest, member);
            }
        }
        Fleet.Arbiter known = arbiter;
        if (!started.isDone() && (state() != State.LOADING || (known != null && known.hasTable()))) {
            started.complete(null);
        }
    }

    private void gotTable() {
        hasTable = true;
        peers.statusChanged();
    }

    /** A gateway that is away misses it, and makes up for that when it merges. */
    private CompletableFuture<?> broadcast(List<Replica.Row> rows) {
        peers.broadcast(Wire.Kind.PINS, Wire.rows(scope, rows, now()));
        rows.forEach(row -> replica.confirm(row.id(), row.entry(), row.entry().record()));
        return HEARD;
    }

    @SuppressWarnings("FutureReturnValueIgnored") // A failure is tried again.
    private void takeTable(Fleet.Arbiter from, Address member) {
        transferring = true;
        CompletableFuture.supplyAsync(() -> replica.compareWith(replica.rows()), peers.workers)
                .thenCompose(begun -> {
                    transfer = begun;
                    return peers.ask(
                            member, Wire.Kind.TABLE, out -> out.writeUTF(scope), LONGEST_TRANSFER, in -> begun);
                })
                .thenAccept(ended -> {
                    ended.lacking().forEach(replica::owe);
                    source = from;
                    if (from.hasTable()) {
                        gotTable();
                    }
                })
                .whenComplete((done, error) -> {
                    retryAt = replica.clock().nanos() + (error == null ? 0 : RETRY);
                    transfer = null;
                    transferring = false;
                });
    }

    private CompletableFuture<Wire.Body> giveTable(Address member) {
        return CompletableFuture.supplyAsync(replica::rows, peers.workers).thenCompose(rows -> {
            CompletableFuture<Wire.Body> sent = HEARD;
            for (int i = 0; i < rows.size(); i += ROWS_AT_ONCE) {
                List<Replica.Row> page = rows.subList(i, Math.min(i + ROWS_AT_ONCE, rows.size()));
                sent = sent.thenCompose(before -> peers.ask(
                        member, Wire.Kind.PAGE, Wire.rows(scope, page, now()), PAGE_TIMEOUT, in -> Wire.Body.EMPTY));
            }
            return sent;
        });
    }

    /** Takes a message about this group, after its scope. */
    CompletableFuture<Wire.Body> received(Address sender, Wire.Kind kind, DataInput in) throws IOException {
        return switch (kind) {
            case PINS, PAGE -> {
                Replica.Transfer open = kind == Wire.Kind.PAGE ? transfer : null;
                Wire.readRows(in, now(), open != null ? open::receive : replica::receive);
                yield HEARD;
            }
            case TABLE -> giveTable(sender);
            case COUNT -> completedFuture(out -> Wire.writeCounts(out, replica.counts()));
            case READ ->
                readHere(Wire.readId(in)).thenApply(found -> out -> {
                    out.writeBoolean(found.isPresent());
                    if (found.isPresent()) {
                        Wire.writeRecord(out, found.get(), now());
                    }
                });
            case WRITE -> {
                Reply reply = writeHere(Wire.readId(in), Wire.readRecord(in, now()), in.readUTF());
                yield completedFuture(out -> {
                    Wire.writeRecord(out, reply.record(), now());
                    out.writeBoolean(reply.written());
                });
            }
            case OFFER -> {
                PinRecord merged = offerHere(Wire.readId(in), Wire.readRecord(in, now()));
                yield completedFuture(out -> Wire.writeRecord(out, merged, now()));
            }
            default -> failedFuture(PeerChannel.NO_ANSWER);
        };
    }

    @Override
    public CompletableFuture<Optional<PinRecord>> read(Digest id, Duration wait) {
        return ask(
                        Operation.FIND,
                        Wire.Kind.READ,
                        id,
                        Wire.Body.EMPTY,
                        wait,
                        in -> in.readBoolean() ? Optional.of(Wire.readRecord(in, now())) : Optional.empty(),
                        () -> readHere(id))
                .thenCompose(found -> found.isPresent() || fleet.isWhole()
                        ? completedFuture(found)
                        : failedFuture(PeerChannel.NO_ANSWER));
    }

    private CompletableFuture<Optional<PinRecord>> readHere(Digest id) {
        Optional<PinRecord> found = Optional.ofNullable(replica.get(id)).map(PinEntry::record);
        return found.isPresent() || isInStep() ? completedFuture(found) : failedFuture(PeerChannel.NO_ANSWER);
    }

    @Override
    public CompletableFuture<Reply> write(Digest id, PinRecord record, @Nullable String from, Duration wait) {
        String replaced = requireNonNullElse(from, PinRecord.REMOVED);
        return ask(
                from == null ? Operation.CLAIM : Operation.MOVE,
                Wire.Kind.WRITE,
                id,
                out -> {
                    Wire.writeRecord(out, record, now());
                    out.writeUTF(replaced);
                },
                wait,
                in -> new Reply(Wire.readRecord(in, now()), in.readBoolean()),
                () -> completedFuture(writeHere(id, record, replaced)));
    }

    /** Takes a write as the arbiter. If its table may be incomplete, a new pin is stored as a guess. */
    private Reply writeHere(Digest id, PinRecord record, String from) {
        boolean guess = record.origin() == PinRecord.Origin.CLAIM
                && !(hasTable && fleet.strangers().isEmpty() && fleet.isAwake());
        Reply reply = replica.write(id, guess ? record.from(PinRecord.Origin.GUESS) : record, from);
        if (reply.written()) {
            replica.owe(id);
        }
        return reply;
    }

    @Override
    public CompletableFuture<PinRecord> offer(Digest id, PinEntry entry, Duration wait) {
        return ask(
                entry.record().isRemoval() ? Operation.REMOVE : Operation.PUT,
                Wire.Kind.OFFER,
                id,
                out -> Wire.writeRecord(out, entry.record(), now()),
                wait,
                in -> Wire.readRecord(in, now()),
                () -> completedFuture(offerHere(id, entry.record())));
    }

    private PinRecord offerHere(Digest id, PinRecord record) {
        PinRecord merged = replica.receive(id, record);
        replica.owe(id);
        return merged;
    }

    private <T> CompletableFuture<T> ask(
            Operation operation,
            Wire.Kind kind,
            Digest id,
            Wire.Body rest,
            Duration wait,
            Wire.Reader<T> reader,
            Supplier<CompletableFuture<T>> here) {
        Fleet.Arbiter known = arbiter;
        if (known == null) {
            return failedFuture(PeerChannel.NO_ANSWER);
        }
        Address member = known.member();
        Wire.Body body = out -> {
            out.writeUTF(scope);
            Wire.writeId(out, id);
            rest.write(out);
        };
        return member == null
                ? here.get()
                : peers.observed(
                        operation,
                        () -> peers.ask(member, kind, body, fleet.answers(member) ? wait : Duration.ZERO, reader));
    }

    @Override
    public CompletableFuture<Map<String, Integer>> count(Duration wait) {
        Fleet.Arbiter known = arbiter;
        Address member = known == null ? null : known.member();
        return member == null || !fleet.answers(member)
                ? completedFuture(Map.of())
                : peers.ask(member, Wire.Kind.COUNT, out -> out.writeUTF(scope), wait, Wire::readCounts);
    }

    @Override
    public CompletableFuture<Void> started(Duration wait) {
        return started.isDone() ? started : peers.whenStarted(started, wait);
    }

    private long now() {
        return replica.clock().millis();
    }

    @Override
    public void close() {
        started.complete(null);
        onClose.accept(this);
    }
}
