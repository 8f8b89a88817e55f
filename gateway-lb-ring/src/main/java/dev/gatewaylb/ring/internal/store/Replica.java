package dev.gatewaylb.ring.internal.store;

import static java.util.Objects.requireNonNull;

import dev.gatewaylb.ring.internal.RingClock;
import dev.gatewaylb.ring.pin.Digest;
import java.time.Duration;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * This gateway's copy of a group's table, as its {@link Link} sees it. It takes the others' records in the one order, and
 * notes what they have yet to hear.
 */
public final class Replica {

    /** One key's entry. */
    public record Row(Digest id, PinEntry entry) {}

    final PinCache cache;
    private final Backlog backlog;
    private volatile boolean whole = true;
    private volatile Runnable onOwed = () -> {};

    public Replica(int shards, Duration ttl, long maxPins, InstantSource clock) {
        this.cache = new PinCache(shards, ttl, maxPins, clock);
        this.backlog = new Backlog(cache);
    }

    public RingClock clock() {
        return cache.clock;
    }

    public Lifetime lifetime() {
        return cache.lifetime();
    }

    public long ceiling() {
        return cache.order.ceiling();
    }

    /** Whether it is to have all of the group's pins. A load-balanced client needs only those that it uses. */
    public boolean wantsAll() {
        return whole;
    }

    void wantAll(boolean all) {
        whole = all;
    }

    public @Nullable PinEntry get(Digest id) {
        return cache.get(id, clock().millis());
    }

    /** How many entries name each instance. */
    public Map<String, Integer> counts() {
        return cache.order.counts();
    }

    /** It takes time in the number of pins. */
    public List<Row> rows() {
        List<Row> rows = new ArrayList<>();
        cache.forEach((id, entry) -> rows.add(new Row(id, entry)));
        return rows;
    }

    /**
     * Merges another gateway's record with this one's entry. If the entry wins, it is queued to be sent to the others.
     */
    public PinRecord receive(Digest id, PinRecord record) {
        PinRecord theirs = onOurClock(record);
        PinEntry result = requireNonNull(cache.update(id, held -> merged(held, theirs)));
        if (!result.record().isSameAs(theirs)) {
            queue(id);
        }
        return result.record();
    }

    private static PinEntry merged(@Nullable PinEntry held, PinRecord theirs) {
        if (held == null) {
            return new PinEntry(theirs, PinEntry.State.SAVED);
        }
        PinRecord best = held.record().merge(theirs);
        PinEntry.State state = !best.isSameAs(theirs)
                ? held.owing()
                : held.state() == PinEntry.State.SAVED || best.equals(theirs)
                        ? PinEntry.State.SAVED
                        : PinEntry.State.OWED;
        return best.equals(held.record()) && state == held.state() ? held : new PinEntry(best, state);
    }

    /**
     * Stores the arbiter's answer to a call. {@code basis} is the entry at the time of the call, and the answer
     * replaces it even if that would otherwise win.
     */
    public PinRecord confirm(Digest id, @Nullable PinEntry basis, PinRecord answer) {
        PinRecord theirs = onOurClock(answer);
        return requireNonNull(cache.update(id, held -> {
                    if (held == null || basis == null || !held.record().isSameAs(basis.record())) {
                        return merged(held, theirs);
                    }
                    boolean usedMeanwhile = !held.record().equals(basis.record())
                            && held.isAt(theirs.pin().instance());
                    return usedMeanwhile
                            ? new PinEntry(theirs.usedAt(held.pin().lastUsed()), PinEntry.State.OWED)
                            : new PinEntry(
                                    new PinRecord(
                                            theirs.pin(),
                                            theirs.origin(),
                                            theirs.returned() || (held.returned() && !theirs.isRemoval())),
                                    PinEntry.State.SAVED);
                }))
                .record();
    }

    /** Stores the record, unless the key has a pin to another instance than {@code from}. An arbiter's one rule. */
    public Link.Reply write(Digest id, PinRecord record, @Nullable String from) {
        boolean[] written = {false};
        PinEntry result = requireNonNull(cache.update(id, held -> {
            written[0] = held == null || held.isRemoval() || held.isAt(from);
            if (held == null || !written[0]) {
                return held == null ? new PinEntry(record, PinEntry.State.LOCAL) : held;
            }
            // Moving a guess that no other gateway has seen makes another guess.
            boolean guess =
                    held.state() == PinEntry.State.LOCAL && held.record().origin() == PinRecord.Origin.GUESS;
            PinRecord next = record.after(held.record());
            return new PinEntry(guess ? next.from(PinRecord.Origin.GUESS) : next, PinEntry.State.LOCAL);
        }));
        return new Link.Reply(result.record(), written[0]);
    }

    private PinRecord onOurClock(PinRecord record) {
        return new PinRecord(lifetime().onOurClock(record.pin(), clock().millis()), record.origin(), record.returned());
    }

    /** Has the key's entry sent to the others, whatever they are thought to have. */
    public void owe(Digest id) {
        PinEntry owed = cache.update(
                id,
                held -> held == null || held.state() != PinEntry.State.SAVED
                        ? held
                        : new PinEntry(held.record(), held.owing()));
        if (owed != null) {
            queue(id);
        }
    }

    void queue(Digest id) {
        backlog.add(id);
        onOwed.run();
    }

    /** Sets what runs whenever an entry is queued for the other gateways. It must not block. */
    public void onOwed(Runnable action) {
        onOwed = action;
    }

    /**
     * Sends what is owed, one batch after another, unless an earlier call is still at it.
     *
     * @param reachable the keys that can be sent now
     * @param sender must {@link #confirm} each entry that it has sent
     */
    public void sendOwed(int batch, Predicate<Digest> reachable, Function<List<Row>, CompletableFuture<?>> sender) {
        backlog.send(batch, reachable, sender);
    }

    /** The same through a link that offers each entry to a server. */
    public void offerOwed(Link link, Duration timeout, Predicate<Digest> reachable) {
        // Few enough that a request's call never waits long behind them.
        sendOwed(
                64,
                reachable,
                rows -> CompletableFuture.allOf(
                        rows.stream().map(row -> offer(link, row, timeout)).toArray(CompletableFuture<?>[]::new)));
    }

    public CompletableFuture<PinRecord> offer(Link link, Row row, Duration wait) {
        return link.offer(row.id(), row.entry(), wait).thenApply(answer -> confirm(row.id(), row.entry(), answer));
    }

    public boolean owesNothing() {
        return backlog.isEmpty();
    }

    /** Begins to take another's table, or the part of it that these rows belong to. */
    public Transfer compareWith(Collection<Row> rows) {
        return new Transfer(rows);
    }

    /** Takes another's records, and finds the entries that the other lacks. */
    public final class Transfer {

        private final Set<Digest> lacking = ConcurrentHashMap.newKeySet();

        private Transfer(Collection<Row> rows) {
            rows.forEach(row -> lacking.add(row.id()));
        }

        public void receive(Digest id, PinRecord record) {
            if (!lifetime()
                    .isDue(record.pin(), Replica.this.receive(id, record).pin().lastUsed())) {
                lacking.remove(id);
            }
        }

        /** The keys that the other table lacks, or has with an older renewal. */
        public Set<Digest> lacking() {
            return lacking;
        }
    }
}
