package dev.gatewaylb.ring.internal.store;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.gatewaylb.ring.pin.Digest;
import dev.gatewaylb.ring.pin.Pin;
import dev.gatewaylb.ring.pin.PinStore;
import java.time.Duration;
import java.time.InstantSource;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.LongSupplier;
import java.util.function.ToIntFunction;
import org.jspecify.annotations.Nullable;

/**
 * One group's pins, in every mode that stores them. A known session reads only this process's memory. A {@link Link}, if
 * there is one, is asked about a key that has no pin here and has the last word on a change. If it does not answer in
 * time, the change is made here alone and reaches the others later.
 */
public final class PinTable implements PinStore, AutoCloseable {

    /** For how long after sharing fails an unknown key gets a 503, because another gateway may have its pin. */
    private static final long LONGEST_DOUBT = Duration.ofMinutes(5).toMillis();

    /** A gateway that joins or leaves puts the others out of step for a moment. */
    private static final long BRIEF = Duration.ofSeconds(3).toNanos();

    /** What a search found. {@code sure} is false if the key may have a pin that cannot be had now. */
    public record Found(@Nullable Pin pin, boolean sure) {}

    /** The instance of an entry that marks a refusal. It is a stored format. */
    private static final String REFUSED = "(refused)";

    private static final CompletableFuture<Void> DONE = completedFuture(null);

    private final Replica replica;
    private final PinCache cache;
    private final @Nullable Link link;
    private final byte[] scope;
    private volatile long inStepAt;
    private volatile long inStepAtNanos;

    /** Without a link, the pins belong to this process and every future is complete when it is returned. */
    public PinTable(Replica replica, @Nullable Link link) {
        this.replica = replica;
        this.cache = replica.cache;
        this.link = link;
        this.scope = link == null ? new byte[0] : link.scope().getBytes(UTF_8);
        this.inStepAt = cache.clock.millis();
        this.inStepAtNanos = cache.clock.nanos();
    }

    public static PinTable inMemory(int shards, Duration ttl, long maxPins, InstantSource clock) {
        return new PinTable(new Replica(shards, ttl, maxPins, clock), null);
    }

    private Digest idOf(Digest key) {
        return link == null ? key : PinIds.of(scope, key);
    }

    @Override
    public @Nullable Pin cached(Digest key) {
        return cached(key, cache.clock.millis());
    }

    /** For a caller that has just read the clock, which costs as much as the lookup. */
    public @Nullable Pin cached(Digest key, long now) {
        Digest id = idOf(key);
        PinEntry held = cache.get(id, now);
        return held != null && serves(id, held) ? held.pin() : null;
    }

    /** Like {@link #cached}, but it also yields a copy that a request would check with the store first. */
    public @Nullable Pin lastKnown(Digest key) {
        PinEntry held = replica.get(idOf(key));
        return held == null || held.isRemoval() ? null : held.pin();
    }

    private boolean serves(Digest id, PinEntry held) {
        return link == null || (!held.isRemoval() && link.vouchesFor(id));
    }

    @Override
    public CompletableFuture<Optional<Pin>> find(Digest key, Duration wait) {
        return search(key, wait).thenApply(found -> Optional.ofNullable(found.pin()));
    }

    /** Finds a pin wherever it is, and tells a miss from a failure. */
    public CompletableFuture<Found> search(Digest key, Duration wait) {
        Digest id = idOf(key);
        PinEntry held = replica.get(id);
        if (link == null || (held != null && serves(id, held))) {
            return completedFuture(new Found(held == null ? null : held.pin(), true));
        }
        CompletableFuture<?> asked = held != null
                ? replica.offer(link, new Replica.Row(id, held), wait)
                : link.read(id, wait).thenAccept(found -> found.ifPresent(record -> replica.receive(id, record)));
        return asked.handle((done, error) -> {
            PinEntry entry = replica.get(id);
            boolean heard = error == null || link.state() == Link.State.ALONE;
            return entry != null
                    ? new Found(entry.record().live().orElse(null), true)
                    : new Found(null, heard || !mayDoubt());
        });
    }

    private boolean mayDoubt() {
        return cache.clock.millis() - inStepAt < LONGEST_DOUBT;
    }

    /** Whether the gateway could not get the table, so that any key may have a pin that it lacks. */
    public boolean isMissing() {
        return link != null && link.state() == Link.State.NO_TABLE && mayDoubt();
    }

    /** Whether it has no pin, and would know of any that another gateway has had for a while. */
    public boolean isEmptyEverywhere() {
        return cache.size() == 0
                && (link == null || (link.fillsTable() && replica.wantsAll() && link.state() != Link.State.LOADING));
    }

    /** What {@link #find} would yield, but it keeps no copy and writes nothing. */
    public CompletableFuture<Optional<Pin>> peek(Digest key, Duration wait) {
        Digest id = idOf(key);
        PinEntry held = replica.get(id);
        Optional<PinRecord> own = Optional.ofNullable(held).map(PinEntry::record);
        if (link == null || (held != null && serves(id, held))) {
            return completedFuture(own.flatMap(PinRecord::live));
        }
        return link.read(id, wait)
                .exceptionally(error -> Optional.empty())
                .thenApply(found -> found.map(record -> held != null && held.state() == PinEntry.State.LOCAL
                                ? held.record().merge(record)
                                : record)
                        .or(() -> own)
                        .flatMap(PinRecord::live));
    }

    @Override
    public void renew(Digest key, Pin pin) {
        renew(key, pin, cache.clock.millis());
    }

    /** Records a use, if it is the session's second request or a renewal is due. */
    public void renew(Digest key, Pin pin, long now) {
        if (cache.lifetime().isFresh(pin, now)) {
            return;
        }
        Digest id = idOf(key);
        if (needsRenewal(cache.get(id, now), pin, now)) {
            cache.update(
                    id,
                    held -> held != null && needsRenewal(held, pin, now)
                            ? new PinEntry(held.record().usedAt(now), held.owing())
                            : held);
            owed(id);
        }
    }

    private boolean needsRenewal(@Nullable PinEntry held, Pin used, long now) {
        return held != null
                && held.isAt(used.instance())
                && (!held.returned() || cache.lifetime().isDue(held.pin(), now));
    }

    private void owed(Digest id) {
        if (link != null) {
            replica.queue(id);
        }
    }

    @Override
    public CompletableFuture<Result> claim(Digest key, String instance, Duration wait) {
        return change(idOf(key), null, instance, wait);
    }

    @Override
    public CompletableFuture<Result> move(Digest key, String from, String to, Duration wait) {
        return change(idOf(key), from, to, wait);
    }

    private CompletableFuture<Result> change(Digest id, @Nullable String from, String to, Duration wait) {
        Link arbiter = link;
        if (arbiter == null) {
            return completedFuture(writeHere(id, from, to, PinRecord.Origin.CLAIM));
        }
        PinEntry held = replica.get(id);
        CompletableFuture<Result> result;
        if (held == null || held.isAt(from) || (held.isRemoval() && held.state() == PinEntry.State.SAVED)) {
            result = write(arbiter, id, from, to, wait);
        } else if (serves(id, held)) {
            result = completedFuture(new Result(held.pin(), false));
        } else {
            // The arbiter may lack this gateway's entry, so send that first.
            long start = cache.clock.nanos();
            result = replica.offer(arbiter, new Replica.Row(id, held), wait)
                    .thenCompose(record ->
                            record.isRemoval() || record.pin().instance().equals(from)
                                    ? write(arbiter, id, from, to, rest(wait, start))
                                    : completedFuture(new Result(record.pin(), false)));
        }
        return result.exceptionally(error -> writeHere(id, from, to, PinRecord.Origin.GUESS));
    }

    private CompletableFuture<Result> write(Link arbiter, Digest id, @Nullable String from, String to, Duration wait) {
        PinEntry held = replica.get(id);
        PinRecord first = PinRecord.of(to, PinRecord.Origin.CLAIM, cache.clock.millis());
        return arbiter.write(id, held == null ? first : first.after(held.record()), from, wait)
                .thenApply(reply -> {
                    replica.confirm(id, held, reply.record());
                    return new Result(
                            cache.lifetime().onOurClock(reply.record().pin(), cache.clock.millis()), reply.written());
                });
    }

    private Result writeHere(Digest id, @Nullable String from, String to, PinRecord.Origin origin) {
        Link.Reply reply = replica.write(id, PinRecord.of(to, origin, cache.clock.millis()), from);
        if (reply.written()) {
            owed(id);
        }
        return new Result(reply.record().pin(), reply.written());
    }

    @Override
    public CompletableFuture<Pin> put(Digest key, String instance, Duration wait) {
        return replace(idOf(key), instance, wait);
    }

    @Override
    public CompletableFuture<Void> remove(Digest key, Duration wait) {
        if (link == null) {
            cache.update(key, held -> null);
            return DONE;
        }
        return replace(idOf(key), PinRecord.REMOVED, wait).thenAccept(removal -> {});
    }

    /**
     * Replaces the key's pin. The new pin is dated now, so that a call which times out and arrives late cannot undo a
     * later change. If a pin from a faster clock refuses it, a second try is dated after that pin.
     */
    private CompletableFuture<Pin> replace(Digest id, String instance, Duration wait) {
        long start = cache.clock.nanos();
        PinRecord record = PinRecord.of(instance, PinRecord.Origin.DECISION, cache.clock.millis());
        PinEntry entry = requireNonNull(cache.update(
                id, held -> new PinEntry(held == null ? record : record.after(held.record()), PinEntry.State.LOCAL)));
        if (link == null) {
            return completedFuture(entry.pin());
        }
        return link.replace(id, entry, wait)
                .thenApply(answer -> replica.confirm(id, entry, answer).pin())
                .thenCompose(pin -> pin.instance().equals(instance)
                        ? completedFuture(pin)
                        : replace(id, instance, rest(wait, start)))
                .exceptionally(error -> {
                    owed(id);
                    return entry.pin();
                });
    }

    /** Whether the other gateways, if there are any, have had their say in the key's pin. */
    public boolean isAgreed(Digest key) {
        if (link == null || link.state() == Link.State.ALONE) {
            return true;
        }
        PinEntry held = replica.get(idOf(key));
        return held != null
                && held.state() != PinEntry.State.LOCAL
                && held.record().origin() != PinRecord.Origin.GUESS
                && isInStep();
    }

    /** Whether the pin is to this instance, is no guess, and has served no request but the one that made it. */
    public boolean isUnused(Digest key, String instance) {
        PinEntry held = replica.get(idOf(key));
        return held != null
                && held.isAt(instance)
                && !held.returned()
                && held.record().origin() != PinRecord.Origin.GUESS;
    }

    /** Notes that an instance refused a key's session. The note is an entry, so it is shared, bounded and expires as a pin. */
    public CompletableFuture<?> markRefusal(Digest key, long instanceToken, Duration wait) {
        return put(refusalKey(key, instanceToken), REFUSED, wait);
    }

    public boolean hasRefusals() {
        return pinsOn(REFUSED) > 0;
    }

    /** When the instance last refused this key's session; 0 if never. */
    public long refusedAt(Digest key, long instanceToken) {
        PinEntry held = replica.get(idOf(refusalKey(key, instanceToken)));
        return held != null && held.isAt(REFUSED) ? held.pin().created() : 0;
    }

    private static Digest refusalKey(Digest key, long instanceToken) {
        return new Digest(key.high() ^ instanceToken, key.low());
    }

    private Duration rest(Duration wait, long start) {
        return wait.minusNanos(cache.clock.nanos() - start);
    }

    /** Completes once the link has what a first decision needs, such as the drains, or after {@code wait}. */
    public CompletableFuture<Void> started(Duration wait) {
        return link == null ? DONE : link.started(wait);
    }

    /** Applies new limits to the pins already held and to later ones. */
    public void limit(Duration ttl, long maxPins) {
        cache.limit(ttl, maxPins);
    }

    /** Says whether it must have all of the group's pins, as a gateway's must. */
    public void wantAll(boolean all) {
        replica.wantAll(all);
    }

    /**
     * Counts the pins against a bound that the group shares with others, until it is closed.
     *
     * @param ringChangedAt tells the pins that the ring might not place as they are
     */
    public void join(PinBudget budget, LongSupplier ringChangedAt) {
        cache.order.spareOlderThan(ringChangedAt);
        cache.join(budget);
    }

    /** Frees expired pins, so that an idle table shrinks too. Call it about once a second, off the request path. */
    public void maintain() {
        cache.shrink();
        if (link != null) {
            cache.sweep();
            link.maintain();
            if (isInStep()) {
                inStepAt = cache.clock.millis();
                inStepAtNanos = cache.clock.nanos();
            }
        }
    }

    /** Why other gateways may have other pins; null if they do not. */
    public @Nullable String trouble() {
        return link != null
                        && (link.state() == Link.State.NO_TABLE
                                || (link.state() == Link.State.CUT_OFF && cache.clock.nanos() - inStepAtNanos > BRIEF))
                ? link.trouble()
                : null;
    }

    /** The most pins that it may hold now: {@code maxPins}, or less if the budget is short. */
    public long ceiling() {
        return replica.ceiling();
    }

    /** About how many pins it holds. */
    public long size() {
        return cache.size() - pinsOn(PinRecord.REMOVED) - pinsOn(REFUSED);
    }

    /** About how many of them name this instance. It takes no lock. */
    public int pinsOn(String instance) {
        return cache.order.count(instance);
    }

    /**
     * Counts the pins by instance, including every pin that the other gateways have made by now. A gateway that does
     * not answer is left out.
     */
    public CompletableFuture<ToIntFunction<String>> count(Duration wait) {
        CompletableFuture<Map<String, Integer>> asked = link == null ? completedFuture(Map.of()) : link.count(wait);
        return asked.exceptionally(error -> Map.of())
                .thenApply(counts -> instance -> Math.max(pinsOn(instance), counts.getOrDefault(instance, 0)));
    }

    /** Whether it has what the other gateways have, if there are any. */
    public boolean isInStep() {
        return link == null || link.isInStep();
    }

    /** Visits the live pins. It takes time in their number: keep it off event loops. */
    public void forEach(Consumer<Pin> visitor) {
        cache.forEach((id, entry) ->
                entry.record().live().filter(pin -> !entry.isAt(REFUSED)).ifPresent(visitor));
    }

    /** How many pins were evicted at the ceiling. */
    public long dropped() {
        return cache.order.dropped();
    }

    public @Nullable PinServer server() {
        return link == null ? null : link.server();
    }

    /** Frees what this process holds. The other gateways keep their pins. */
    @Override
    public void close() {
        if (link != null) {
            link.close();
        }
        cache.close();
    }
}
