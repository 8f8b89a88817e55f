package dev.gatewaylb.ring.internal.store.redis;

import static dev.gatewaylb.ring.internal.store.PinEntry.REMOVED;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.gatewaylb.ring.internal.store.AbstractPinStore;
import dev.gatewaylb.ring.internal.store.PinIds;
import dev.gatewaylb.ring.internal.store.PinTally;
import dev.gatewaylb.ring.internal.store.StoreObserver.Operation;
import dev.gatewaylb.ring.internal.store.redis.CachedPin.Origin;
import dev.gatewaylb.ring.internal.store.redis.CachedPin.State;
import dev.gatewaylb.ring.internal.store.redis.RemotePins.Reply;
import dev.gatewaylb.ring.internal.store.redis.RemotePins.Verb;
import dev.gatewaylb.ring.pin.Digest;
import dev.gatewaylb.ring.pin.Pin;
import java.time.Duration;
import java.time.InstantSource;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * One group's pins in Redis, behind a near cache. Every call asks Redis and keeps its answer; if there is none in time,
 * it does the same to the near cache alone and leaves the rest to the {@link Backlog}.
 */
final class RedisPinStore extends AbstractPinStore<CachedPin> {

    private final byte[] scope;
    private final RemotePins remote;
    private final SharedClient client;
    private final ChangeFeed feed;
    private final SharedTally tally;
    private final Backlog backlog = new Backlog(this);
    private final Consumer<RedisPinStore> onClose;

    RedisPinStore(
            int shards,
            Duration ttl,
            long maxPins,
            InstantSource clock,
            RemotePins remote,
            SharedClient client,
            Consumer<RedisPinStore> onClose) {
        super(shards, ttl, maxPins, clock);
        this.scope = remote.scope().getBytes(UTF_8);
        this.remote = remote;
        this.client = client;
        this.feed = client.feed();
        this.tally = new SharedTally(remote, this.clock);
        this.onClose = onClose;
    }

    @Override
    public @Nullable Pin cached(Digest key, long now) {
        Digest id = PinIds.of(scope, key);
        CachedPin held = get(id, now);
        return held != null && feed.isUsable(id, held.era) ? pinOf(held) : null;
    }

    @Override
    public CompletableFuture<Optional<Pin>> find(Digest key, Duration timeout) {
        Digest id = PinIds.of(scope, key);
        CachedPin held = get(id);
        CompletableFuture<Reply> reply = held == null
                ? remote.find(id, timeout).thenApply(found -> confirm(id, null, found))
                : offer(Operation.FIND, id, held, timeout);
        return reply.thenApply(found -> Optional.ofNullable(found.pin()).map(this::onOurClock))
                .exceptionally(error -> Optional.ofNullable(pinOf(get(id))));
    }

    @Override
    public CompletableFuture<Optional<Pin>> peek(Digest key, Duration timeout) {
        Digest id = PinIds.of(scope, key);
        return remote.read(List.of(id)).handle((records, error) -> {
            CachedPin held = get(id);
            Pin record = error == null ? records.get(0).orElse(null) : null;
            // A request would first offer what is held here.
            if (record == null || (held != null && record.created() <= held.outranks)) {
                return Optional.ofNullable(pinOf(held));
            }
            return Optional.of(record)
                    .filter(pin -> !pin.instance().equals(REMOVED))
                    .map(this::onOurClock);
        });
    }

    @Override
    public void renew(Digest key, Pin pin, long now) {
        if (!lifetime().isFresh(pin, now)) {
            Digest id = PinIds.of(scope, key);
            if (recordUse(id, pin, now, held -> held.usedAt(now))) {
                backlog.add(id);
            }
        }
    }

    @Override
    public CompletableFuture<Result> claim(Digest key, String instance, Duration timeout) {
        return change(Operation.CLAIM, PinIds.of(scope, key), null, instance, timeout);
    }

    @Override
    public CompletableFuture<Result> move(Digest key, String from, String to, Duration timeout) {
        return change(Operation.MOVE, PinIds.of(scope, key), from, to, timeout);
    }

    private CompletableFuture<Result> change(
            Operation operation, Digest id, @Nullable String from, String to, Duration timeout) {
        long start = clock.nanos();
        CachedPin held = get(id);
        CompletableFuture<Result> result;
        if (held == null || held.isAt(from)) {
            result = write(operation, id, held, from, to, timeout);
        } else {
            // Redis may have lost the pin that is held here, and then that one must win.
            result = offer(operation, id, held, timeout).thenCompose(reply -> {
                Pin pin = reply.pin();
                return pin == null || pin.instance().equals(from)
                        ? write(operation, id, get(id), from, to, rest(timeout, start))
                        : completedFuture(new Result(onOurClock(pin), false));
            });
        }
        return result.exceptionally(error -> writeLocally(id, from, to));
    }

    private Result writeLocally(Digest id, @Nullable String from, String to) {
        boolean[] written = {false};
        CachedPin result = requireNonNull(update(id, held -> {
            written[0] = held == null || held.isRemoval() || held.isAt(from);
            long outranks = held == null ? CachedPin.NOTHING : held.outranksWhenMoved();
            Origin origin = held == null ? Origin.GUESS : held.originWhenMoved();
            return written[0] ? CachedPin.after(held, to, origin, outranks, clock.millis()) : held;
        }));
        if (written[0]) {
            backlog.add(id);
        }
        return new Result(result.pin(), written[0]);
    }

    private CompletableFuture<Result> write(
            Operation operation,
            Digest id,
            @Nullable CachedPin held,
            @Nullable String from,
            String to,
            Duration timeout) {
        long outranks = held != null && held.isAt(from) ? held.outranks : CachedPin.NOTHING;
        Origin origin = from == null ? Origin.CLAIM : held == null ? Origin.DECISION : held.originWhenMoved();
        CachedPin next = CachedPin.after(held, to, origin, outranks, clock.millis());
        return remote.send(operation, Verb.WRITE, id, next, from, lifeOf(next), timeout)
                .thenApply(reply -> confirm(id, held, reply))
                .thenApply(reply -> new Result(onOurClock(requireNonNull(reply.pin())), reply.written()));
    }

    @Override
    public CompletableFuture<Pin> put(Digest key, String instance, Duration timeout) {
        return replace(Operation.PUT, PinIds.of(scope, key), instance, 0, timeout);
    }

    @Override
    public CompletableFuture<Void> remove(Digest key, Duration timeout) {
        return replace(Operation.REMOVE, PinIds.of(scope, key), REMOVED, 0, timeout)
                .thenAccept(removal -> {});
    }

    /**
     * Outranks only what exists by now, because a command that times out may still run much later. So a pin from a
     * gateway whose clock is ahead refuses the first try, and the second names it as {@code seen}.
     */
    private CompletableFuture<Pin> replace(
            Operation operation, Digest id, String instance, long seen, Duration timeout) {
        long start = clock.nanos();
        CachedPin held = get(id);
        long outranks = Math.max(
                Math.max(clock.millis(), seen), held == null ? 0 : held.pin().created());
        CachedPin next = CachedPin.after(held, instance, Origin.DECISION, outranks, clock.millis());
        return remote.send(operation, Verb.WRITE, id, next, null, lifeOf(next), timeout)
                .thenCompose(reply -> {
                    Pin record = requireNonNull(confirm(id, held, reply).record());
                    return reply.written()
                            ? completedFuture(onOurClock(record))
                            : replace(operation, id, instance, record.created(), rest(timeout, start));
                })
                .exceptionally(error -> {
                    update(id, latest -> latest != null && latest.isConfirmedAfter(next) ? latest : next);
                    backlog.add(id);
                    return next.pin();
                });
    }

    /** Tells Redis of a pin that is held here. */
    CompletableFuture<Reply> offer(Operation operation, Digest id, CachedPin held, Duration timeout) {
        return remote.send(operation, Verb.OFFER, id, held, null, lifeOf(held), timeout)
                .thenApply(reply -> confirm(id, held, reply));
    }

    /** Keeps Redis's answer to a call that was made while {@code basis} was held. */
    private Reply confirm(Digest id, @Nullable CachedPin basis, Reply reply) {
        Pin record = reply.record();
        update(id, held -> {
            boolean overtaken = held != null
                    && !held.isSameAs(basis)
                    && (held.state == State.LOCAL
                            || record == null
                            || held.pin().created() > record.created());
            return overtaken ? held : adopt(held, basis, record, reply.origin(), feed.eraAt(id, reply.head()));
        });
        return reply;
    }

    /** Keeps a change from the log. */
    void changed(Digest id, Pin record, Origin origin) {
        update(id, held -> {
            if (held == null || held.state == State.LOCAL || held.isAt(record.instance())) {
                return held;
            }
            return record.created() <= held.pin().created()
                    ? held.doubted()
                    : adopt(held, held, record, origin, held.era);
        });
    }

    /** Redis had no pin for a key that a gateway asked about, and now has one to this instance, or none if that is empty. */
    void missed(Digest id, String instance) {
        CachedPin seen = get(id);
        if (seen != null && !seen.isAt(instance)) {
            update(id, held -> held == null ? null : held.owed());
            backlog.add(id);
        }
    }

    /** Of some held pins of one partition, those that Redis lacks, or has otherwise or with an earlier use. */
    CompletableFuture<List<Digest>> differing(List<Digest> ids) {
        return remote.read(ids)
                .thenApply(records -> IntStream.range(0, ids.size())
                        .filter(i -> !isUpToDate(records.get(i).orElse(null), get(ids.get(i))))
                        .mapToObj(ids::get)
                        .toList());
    }

    private static boolean isUpToDate(@Nullable Pin record, @Nullable CachedPin held) {
        return held == null
                || (record != null
                        && held.isAt(record.instance())
                        && record.lastUsed() >= held.pin().lastUsed());
    }

    private @Nullable CachedPin adopt(
            @Nullable CachedPin held,
            @Nullable CachedPin basis,
            @Nullable Pin record,
            Origin origin,
            @Nullable Object era) {
        if (record == null || record.instance().equals(REMOVED)) {
            return null;
        }
        boolean returned = record.lastUsed() > record.created() || (held != null && held.returned());
        CachedPin saved = CachedPin.saved(onOurClock(record), returned, origin, era);
        boolean usedMeanwhile = held != null && held != basis && !held.isSaved() && held.returned();
        return held != null && usedMeanwhile ? saved.usedAt(held.pin().lastUsed()) : saved;
    }

    private Pin onOurClock(Pin pin) {
        return lifetime().onOurClock(pin, clock.millis());
    }

    private long lifeOf(CachedPin held) {
        return Math.max(1, lifetime().expiry(held.pin()) - clock.millis());
    }

    private Duration rest(Duration timeout, long start) {
        return timeout.minusNanos(clock.nanos() - start);
    }

    private static @Nullable Pin pinOf(@Nullable CachedPin held) {
        return held == null || held.isRemoval() ? null : held.pin();
    }

    RemotePins remote() {
        return remote;
    }

    @Override
    public boolean isStarting() {
        return !client.started().isDone();
    }

    @Override
    public CompletableFuture<Void> started(Duration timeout) {
        return client.calls().within(timeout, client.started());
    }

    Backlog backlog() {
        return backlog;
    }

    @Override
    public void limit(Duration ttl, long maxPins) {
        super.limit(ttl, maxPins);
        backlog.rewriteAll();
    }

    @Override
    public OptionalLong sharedSize() {
        return remote.count();
    }

    @Override
    public CompletableFuture<PinTally> sharedTally() {
        return tally.get(lifetime());
    }

    @Override
    public long sharedLimit() {
        return remote.ceiling();
    }

    @Override
    public long sharedDropped() {
        return remote.evicted();
    }

    @Override
    public void close() {
        onClose.accept(this);
        super.close();
    }
}
