package dev.gatewaylb.ring.internal.affinity;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.gatewaylb.ring.internal.RingClock;
import dev.gatewaylb.ring.internal.cluster.Member;
import dev.gatewaylb.ring.internal.store.ManagedPinStore;
import dev.gatewaylb.ring.pin.Digest;
import dev.gatewaylb.ring.pin.Pin;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A session whose pin is in its group's store, under the digest of its key. */
class StoreSession extends Session {

    final StoreAffinity affinity;

    @Nullable
    Digest digest;

    private boolean searched;
    private int waitedMicros;

    StoreSession(StoreAffinity affinity, Group group, @Nullable String key) {
        super(group, null, null);
        this.affinity = affinity;
        useKey(key);
    }

    final void useKey(@Nullable String next) {
        key = next;
        digest = next == null ? null : Digest.of(next);
        searched = false;
    }

    @Override
    public boolean claims() {
        return key != null;
    }

    @Override
    public CompletableFuture<Void> refresh(long now) {
        Pin cached = digest == null ? null : store().cached(digest, now);
        if (cached != null) {
            pin = cached;
        }
        return storeStarted();
    }

    /** Else a decision could place the session on an instance that the other gateways drain. */
    final CompletableFuture<Void> storeStarted() {
        return pin == null && store().isStarting() ? ask(store()::started) : DONE;
    }

    @Override
    public CompletableFuture<Void> find() {
        Digest at = digest;
        if (at == null || pin != null || searched) {
            return DONE;
        }
        searched = true;
        return ask(timeout -> store().find(at, timeout)).thenAccept(found -> pin = found.orElse(null));
    }

    @Override
    public CompletableFuture<Void> peek(long now) {
        return digest == null ? DONE : peekAt(digest).thenAccept(found -> pin = found.orElse(null));
    }

    final CompletableFuture<Optional<Pin>> peekAt(Digest at) {
        return ask(timeout -> store().peek(at, timeout));
    }

    @Override
    public CompletableFuture<Boolean> pinTo(String instance) {
        Digest at = requireNonNull(digest);
        Pin from = pin;
        return ask(timeout -> from == null
                        ? store().claim(at, instance, timeout)
                        : store().move(at, from.instance(), instance, timeout))
                .thenApply(result -> {
                    pin = result.pin();
                    return result.written();
                });
    }

    @Override
    public CompletableFuture<Void> release() {
        Digest at = digest;
        return at == null ? DONE : ask(timeout -> store().remove(at, timeout));
    }

    @Override
    public void used(@Nullable Member member, boolean renews, long now) {
        if (renews && digest != null && pin != null) {
            store().renew(digest, pin, now);
        }
    }

    @Override
    @SuppressWarnings("FutureReturnValueIgnored") // A store's futures do not fail.
    synchronized void keepAlive() {
        Digest at = digest;
        if (at != null && pin != null) {
            Pin held = store().cached(at);
            (held != null ? completedFuture(Optional.of(held)) : store().find(at, affinity.timeout))
                    .thenAccept(found -> found.ifPresent(live -> store().renew(at, live)));
        }
    }

    final ManagedPinStore store() {
        return group.openedStore();
    }

    /** All of a request's calls to the store share one timeout. */
    final <T> CompletableFuture<T> ask(Function<Duration, CompletableFuture<T>> call) {
        RingClock clock = group.service().clock();
        Duration left = affinity.timeout.minusNanos(waitedMicros * 1000L);
        long start = clock.nanos();
        CompletableFuture<T> answer = call.apply(left.isNegative() ? Duration.ZERO : left);
        return answer.isDone()
                ? answer
                : answer.whenComplete((value, error) -> waitedMicros += (int) ((clock.nanos() - start) / 1000));
    }
}
