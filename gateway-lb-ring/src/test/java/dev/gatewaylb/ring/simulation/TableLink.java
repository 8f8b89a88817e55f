package dev.gatewaylb.ring.simulation;

import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;

import dev.gatewaylb.ring.internal.store.Link;
import dev.gatewaylb.ring.internal.store.PinEntry;
import dev.gatewaylb.ring.internal.store.PinRecord;
import dev.gatewaylb.ring.internal.store.Replica;
import dev.gatewaylb.ring.pin.Digest;
import dev.gatewaylb.ring.pin.Pin;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/**
 * Redis or the peers, on a network with no delay. The tables, their order and their transfers are the library's own.
 * Under Redis the arbiter is the schedule's server. Among peers it is the first gateway that is not cut off, and one that
 * is cut off is its own.
 */
final class TableLink implements Link {

    @SuppressWarnings("StaticAssignmentOfThrowable") // Shared, as stack traces would take most of the time.
    private static final RuntimeException DOWN = new IllegalStateException("The arbiter is out of reach");

    private static final long RECOVERY = 3_000;

    final Replica replica;
    private final Schedule schedule;
    private final Gateway gateway;
    private boolean hasTable;
    private Replica source;

    TableLink(Schedule schedule, Gateway gateway, Replica replica) {
        this.schedule = schedule;
        this.gateway = gateway;
        this.replica = replica;
    }

    private Replica arbiter() {
        if (!gateway.reachesStore) {
            return schedule.sharing == Schedule.Sharing.PEERS ? replica : null;
        }
        return requireNonNullElse(schedule.arbiter(), replica);
    }

    boolean hasTable() {
        return hasTable;
    }

    void step() {
        Replica arbiter = gateway.reachesStore ? arbiter() : null;
        if (arbiter != null && arbiter != source && arbiter != replica) {
            Replica.Transfer transfer = replica.compareWith(replica.rows());
            arbiter.rows()
                    .forEach(row -> transfer.receive(row.id(), sent(row.entry().record(), arbiter, replica)));
            transfer.lacking().forEach(replica::owe);
        }
        source = arbiter;
        hasTable |= arbiter != null;
        replica.offerOwed(this, Duration.ZERO, id -> gateway.reachesStore);
    }

    /** A last use travels as a span, in a peer's message and as Redis's own expiry. */
    private static PinRecord sent(PinRecord record, Replica from, Replica to) {
        Pin pin = record.pin();
        long lastUsed = pin.lastUsed() - from.clock().millis() + to.clock().millis();
        return new PinRecord(new Pin(pin.instance(), pin.created(), lastUsed), record.origin(), record.returned());
    }

    private PinRecord tell(Replica arbiter, Digest id, PinRecord record) {
        if (gateway.reachesStore) {
            schedule.linksInReach()
                    .filter(link -> link != this)
                    .forEach(link -> link.replica.receive(id, sent(record, arbiter, link.replica)));
        }
        return sent(record, arbiter, replica);
    }

    private boolean isWhole() {
        return schedule.now
                        - (schedule.sharing == Schedule.Sharing.PEERS ? schedule.anyMissedAt() : gateway.storeMissedAt)
                > RECOVERY;
    }

    @Override
    public State state() {
        return !hasTable ? State.NO_TABLE : isWhole() ? State.IN_STEP : State.CUT_OFF;
    }

    @Override
    public CompletableFuture<Optional<PinRecord>> read(Digest id, Duration wait) {
        Optional<PinRecord> found = Optional.ofNullable(arbiter())
                .map(arbiter -> arbiter.get(id))
                .map(entry -> sent(entry.record(), arbiter(), replica));
        return found.isPresent() || (gateway.reachesStore && isWhole()) ? completedFuture(found) : failedFuture(DOWN);
    }

    @Override
    public CompletableFuture<Reply> write(Digest id, PinRecord record, String from, Duration wait) {
        Replica arbiter = arbiter();
        if (arbiter == null) {
            return failedFuture(DOWN);
        }
        boolean guess =
                schedule.sharing == Schedule.Sharing.PEERS && record.origin() == PinRecord.Origin.CLAIM && !isWhole();
        Reply reply =
                arbiter.write(id, sent(guess ? record.from(PinRecord.Origin.GUESS) : record, replica, arbiter), from);
        arbiter.confirm(id, arbiter.get(id), reply.record());
        return completedFuture(new Reply(tell(arbiter, id, reply.record()), reply.written()));
    }

    @Override
    public CompletableFuture<PinRecord> offer(Digest id, PinEntry entry, Duration wait) {
        Replica arbiter = arbiter();
        return arbiter == null
                ? failedFuture(DOWN)
                : completedFuture(tell(arbiter, id, arbiter.receive(id, sent(entry.record(), replica, arbiter))));
    }

    @Override
    public String scope() {
        return "service\0route";
    }

    @Override
    public String trouble() {
        return "it is cut off";
    }

    @Override
    public void close() {}
}
