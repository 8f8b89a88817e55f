package dev.gatewaylb.ring.internal.store.redis;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.gatewaylb.ring.internal.store.ManagedPinStore;
import dev.gatewaylb.ring.internal.store.PinTable;
import dev.gatewaylb.ring.internal.store.StoreObserver.Operation;
import dev.gatewaylb.ring.internal.store.redis.RemotePins.Reply;
import dev.gatewaylb.ring.pin.Digest;
import dev.gatewaylb.ring.pin.Pin;
import java.time.Duration;
import java.time.InstantSource;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One group's pins in Redis, behind a near cache. Every call asks Redis and keeps its answer; if there is none in time,
 * it does the same to the near cache alone and leaves the rest to the {@link Backlog}.
 */
final class RedisPinStore implements ManagedPinStore {

    private final byte[] scope;
    private final RedisCalls link;
    private final ChangeFeed feed;
    private final RemotePins remote;
    private final PinTable<CachedPin> table;
    private final NearCache near;
    private final Backlog backlog;
    private final InstantSource clock;
    private final Consumer<RedisPinStore> onClose;

    RedisPinStore(
            String scope,
            RedisCalls link,
            ChangeFeed feed,
            RemotePins remote,
            PinTable<CachedPin> table,
            InstantSource clock,
            Consumer<RedisPinStore> onClose) {
        this.scope = scope.getBytes(UTF_8);
        this.link = link;
        this.feed = feed;
        this.remote = remote;
        this.table = table;
        this.near = new NearCache(table, feed, clock);
        this.backlog = new Backlog(table, (id, held, timeout) -> offer(Operation.RENEW, id, held, timeout));
        this.clock = clock;
        this.onClose = onClose;
    }

    @Override
    public @Nullable Pin cached(Digest key) {
        Digest id = Layout.id(scope, key);
        CachedPin held = table.get(id);
        return held != null && (feed.vouchesFor(id, held.era) || !link.isUp()) ? pinOf(held) : null;
    }

    @Override
    public CompletableFuture<Optional<Pin>> find(Digest key, Duration timeout) {
        Digest id = Layout.id(scope, key);
        CachedPin held = table.get(id);
        CompletableFuture<Reply> reply =
                held == null ? confirmed(id, null, remote.find(id, timeout)) : offer(Operation.FIND, id, held, timeout);
        return reply.thenApply(found -> Optional.ofNullable(found.pin()).map(near::onOurClock))
                .exceptionally(error -> Optional.ofNullable(pinOf(table.get(id))));
    }

    @Override
    public void renew(Digest key, Pin pin) {
        long now = clock.millis();
        if (table.lifetime().isFresh(pin, now)) {
            return;
        }
        Digest id = Layout.id(scope, key);
        if (table.needsRenewal(table.get(id), pin, now)) {
            table.update(id, held -> held != null && table.needsRenewal(held, pin, now) ? held.usedAt(now) : held);
            backlog.add(id);
        }
    }

    @Override
    public CompletableFuture<Result> claim(Digest key, String instance, Duration timeout) {
        return change(Operation.CLAIM, Layout.id(scope, key), null, instance, timeout);
    }

    @Override
    public CompletableFuture<Result> move(Digest key, String from, String to, Duration timeout) {
        return change(Operation.MOVE, Layout.id(scope, key), from, to, timeout);
    }

    private CompletableFuture<Result> change(
            Operation operation, Digest id, @Nullable String from, String to, Duration timeout) {
        long start = System.nanoTime();
        CachedPin held = table.get(id);
        CompletableFuture<Result> result;
        if (held == null || held.isAt(from)) {
            result = write(operation, id, held, from, to, timeout);
        } else {
            // Redis may have lost the pin that is held here, and then that one must win.
            result = offer(operation, id, held, timeout).thenCompose(reply -> {
                Pin pin = reply.pin();
                return pin == null || pin.instance().equals(from)
                        ? write(operation, id, table.get(id), from, to, rest(timeout, start))
                        : completedFuture(new Result(near.onOurClock(pin), false));
            });
        }
        return result.exceptionally(error -> {
            Result local = near.writeLocally(id, from, to);
            if (local.written()) {
                backlog.add(id);
            }
            return local;
        });
    }

    private CompletableFuture<Result> write(
            Operation operation,
            Digest id,
            @Nullable CachedPin held,
            @Nullable String from,
            String to,
            Duration timeout) {
        CachedPin next = near.successor(held, to, held != null && held.isAt(from) ? held.outranks : CachedPin.NOTHING);
        return confirmed(id, held, remote.write(operation, id, next, from, lifeOf(next), timeout))
                .thenApply(reply -> new Result(near.onOurClock(requireNonNull(reply.pin())), reply.written()));
    }

    @Override
    public CompletableFuture<Pin> put(Digest key, String instance, Duration timeout) {
        return replace(Operation.PUT, Layout.id(scope, key), instance, 0, timeout);
    }

    @Override
    public CompletableFuture<Void> remove(Digest key, Duration timeout) {
        return replace(Operation.REMOVE, Layout.id(scope, key), Layout.REMOVED, 0, timeout)
                .thenAccept(removal -> {});
    }

    /**
     * Outranks only what exists by now, because a command that times out may still run much later. So a pin from a
     * gateway whose clock is ahead refuses the first try, and the second names it as {@code seen}.
     */
    private CompletableFuture<Pin> replace(
            Operation operation, Digest id, String instance, long seen, Duration timeout) {
        long start = System.nanoTime();
        CachedPin held = table.get(id);
        long outranks = Math.max(
                Math.max(clock.millis(), seen), held == null ? 0 : held.pin().created());
        CachedPin next = near.successor(held, instance, outranks);
        return confirmed(id, held, remote.write(operation, id, next, null, lifeOf(next), timeout))
                .thenCompose(reply -> {
                    Pin record = requireNonNull(reply.record());
                    return reply.written()
                            ? completedFuture(near.onOurClock(record))
                            : replace(operation, id, instance, record.created(), rest(timeout, start));
                })
                .exceptionally(error -> {
                    near.putLocally(id, next);
                    backlog.add(id);
                    return next.pin();
                });
    }

    private CompletableFuture<Reply> offer(Operation operation, Digest id, CachedPin held, Duration timeout) {
        return confirmed(id, held, remote.offer(operation, id, held, lifeOf(held), timeout));
    }

    private CompletableFuture<Reply> confirmed(Digest id, @Nullable CachedPin basis, CompletableFuture<Reply> call) {
        return call.thenApply(reply -> {
            near.confirm(id, basis, reply);
            return reply;
        });
    }

    private long lifeOf(CachedPin held) {
        return Math.max(1, table.lifetime().expiry(held.pin()) - clock.millis());
    }

    private static Duration rest(Duration timeout, long start) {
        return timeout.minusNanos(System.nanoTime() - start);
    }

    private static @Nullable Pin pinOf(@Nullable CachedPin held) {
        return held == null || held.isRemoval() ? null : held.pin();
    }

    void changed(Digest id, Pin record) {
        near.changed(id, record);
    }

    Backlog backlog() {
        return backlog;
    }

    @Override
    public void limit(Duration ttl, long maxPins) {
        table.limit(ttl, maxPins);
        backlog.restore(Backlog.ALL_PARTITIONS);
    }

    @Override
    public void maintain() {
        table.maintain();
    }

    @Override
    public long size() {
        return table.size();
    }

    @Override
    public void forEach(Consumer<Pin> visitor) {
        table.forEach((id, held) -> {
            if (!held.isRemoval()) {
                visitor.accept(held.pin());
            }
        });
    }

    @Override
    public long dropped() {
        return table.dropped();
    }

    @Override
    public OptionalLong sharedSize() {
        return remote.count();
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
        table.clear();
    }
}
