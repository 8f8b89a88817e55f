package dev.gatewaylb.ring.internal.store;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.gatewaylb.ring.internal.Printable;
import dev.gatewaylb.ring.pin.Digest;
import dev.gatewaylb.ring.pin.Pin;
import dev.gatewaylb.ring.pin.PinStore;
import dev.gatewaylb.ring.pin.PinStoreFactory;
import java.time.Duration;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One group's pins in a user's store, which fails no request. The gateway keeps a copy of each pin that it sees, and
 * trusts it for a second. If the store does not answer, the copies serve and take the writes. Those reach the store later
 * as claims and conditional moves, so none overwrites a pin that this gateway has not seen.
 */
public final class GuardedPinStore extends AbstractPinStore<GuardedPinStore.Copy> {

    private static final long MAX_STALENESS = Duration.ofSeconds(1).toNanos();
    private static final int BATCH = 64;
    private static final int THREADS = 8;

    static final class Copy extends PinEntry {
        /** The instance that the store last had; null if it is not known to have had any. */
        final @Nullable String stored;

        final long confirmedAt;
        /** Whether the store has yet to hear of a write or a use. */
        final boolean owed;

        Copy(Pin pin, boolean returned, @Nullable String stored, long confirmedAt, boolean owed) {
            super(pin, returned);
            this.stored = stored;
            this.confirmedAt = confirmedAt;
            this.owed = owed;
        }

        boolean isLocal() {
            return !isAt(stored);
        }
    }

    private final byte[] scope;
    private final Function<Duration, PinStore> factory;
    private final Duration timeout;
    private final GuardedCalls calls;
    private final AtomicBoolean owes = new AtomicBoolean();
    private CompletableFuture<?> catchingUp = completedFuture(null);
    private Duration ttl;

    public GuardedPinStore(
            PinStoreFactory factory,
            String service,
            String group,
            int shards,
            Duration ttl,
            long maxPins,
            InstantSource clock) {
        this(factory, service, group, shards, ttl, maxPins, clock, CallThreads.pool(THREADS));
    }

    public GuardedPinStore(
            PinStoreFactory factory,
            String service,
            String group,
            int shards,
            Duration ttl,
            long maxPins,
            InstantSource clock,
            CallThreads threads) {
        super(shards, ttl, maxPins, clock);
        this.scope = (service + '\0' + group).getBytes(UTF_8);
        this.factory = life -> factory.open(service, group, life);
        this.timeout = factory.timeout();
        this.ttl = ttl;
        String name = "The pin store of group " + Printable.of(group) + " of " + Printable.of(service);
        this.calls = new GuardedCalls(name, opener(), timeout, this.clock, threads);
    }

    private Supplier<PinStore> opener() {
        Duration life = lifetime().afterRenewal();
        return () -> factory.apply(life);
    }

    @Override
    public @Nullable Pin cached(Digest key, long now) {
        Copy copy = get(PinIds.of(scope, key), now);
        boolean usable = copy != null
                && (calls.isDown() || (!copy.isLocal() && clock.nanos() - copy.confirmedAt < MAX_STALENESS));
        return usable ? pinOf(copy).orElse(null) : null;
    }

    @Override
    public CompletableFuture<Optional<Pin>> find(Digest key, Duration wait) {
        Digest id = PinIds.of(scope, key);
        return refresh(id, wait).exceptionally(error -> pinOf(get(id)));
    }

    @Override
    public CompletableFuture<Optional<Pin>> peek(Digest key, Duration wait) {
        Digest id = PinIds.of(scope, key);
        Copy copy = get(id);
        return calls.call(wait, store -> store.find(id, timeout).thenApply(found -> found.map(this::checked)))
                .thenApply(found -> copy != null && wouldReplace(copy, found.orElse(null)) ? pinOf(copy) : found)
                .exceptionally(error -> pinOf(copy));
    }

    /** Whether {@link #replay} would write the copy over what the store has. */
    private boolean wouldReplace(Copy copy, @Nullable Pin found) {
        if (found == null) {
            return copy.isLocal() || calls.brokeSince(copy.confirmedAt);
        }
        return copy.isRemoval()
                ? found.created() <= copy.pin().created()
                : copy.isLocal() && found.instance().equals(copy.stored);
    }

    @Override
    @SuppressWarnings("FutureReturnValueIgnored") // No request waits for a renewal.
    public void renew(Digest key, Pin pin, long now) {
        if (!lifetime().isFresh(pin, now)) {
            Digest id = PinIds.of(scope, key);
            if (recordUse(
                    id, pin, now, old -> new Copy(old.pin().usedAt(now), true, old.stored, old.confirmedAt, true))) {
                pay(id);
            }
        }
    }

    @Override
    public CompletableFuture<Result> claim(Digest key, String instance, Duration wait) {
        return change(PinIds.of(scope, key), null, instance, wait);
    }

    @Override
    public CompletableFuture<Result> move(Digest key, String from, String to, Duration wait) {
        return change(PinIds.of(scope, key), from, to, wait);
    }

    private CompletableFuture<Result> change(Digest id, @Nullable String from, String to, Duration wait) {
        Copy copy = get(id);
        Function<PinStore, CompletableFuture<Result>> write =
                store -> (from == null ? store.claim(id, to, timeout) : store.move(id, from, to, timeout))
                        .thenApply(result -> new Result(checked(result.pin()), result.written()));
        // A pin that is held here and that the store has lost must win over the ring.
        Function<PinStore, CompletableFuture<Result>> restoreFirst = store -> reconcile(store, id, copy, true)
                .thenCompose(found -> found.filter(pin -> !pin.instance().equals(from))
                        .map(pin -> completedFuture(new Result(pin, false)))
                        .orElseGet(() -> write.apply(store)));
        return calls.call(wait, copy == null ? write : restoreFirst).handle((result, error) -> {
            if (error != null) {
                return writeLocally(id, to, held -> held.isRemoval() || held.isAt(from));
            }
            keep(id, copy, result.pin());
            return result;
        });
    }

    @Override
    public CompletableFuture<Pin> put(Digest key, String instance, Duration wait) {
        Digest id = PinIds.of(scope, key);
        Copy copy = get(id);
        return calls.call(wait, store -> store.put(id, instance, timeout).thenApply(this::checked))
                .whenComplete((pin, error) -> {
                    if (error == null) {
                        keep(id, copy, pin);
                    }
                })
                .exceptionally(error -> writeLocally(id, instance, held -> true).pin());
    }

    @Override
    public CompletableFuture<Void> remove(Digest key, Duration wait) {
        Digest id = PinIds.of(scope, key);
        return calls.call(wait, store -> store.remove(id, timeout))
                .thenRun(() -> update(id, held -> null))
                .exceptionally(error -> {
                    writeLocally(id, PinEntry.REMOVED, held -> true);
                    return null;
                });
    }

    private Result writeLocally(Digest id, String instance, Predicate<Copy> replaces) {
        long now = clock.millis();
        Pin pin = new Pin(instance, now, now);
        boolean[] written = {false};
        Copy result = requireNonNull(update(id, held -> {
            written[0] = held == null || replaces.test(held);
            if (held == null) {
                return new Copy(pin, false, null, 0, true);
            }
            return written[0] ? new Copy(pin, held.returned(), held.stored, held.confirmedAt, true) : held;
        }));
        if (written[0]) {
            owes.set(true);
        }
        return new Result(result.pin(), written[0]);
    }

    private CompletableFuture<Optional<Pin>> refresh(Digest id, Duration wait) {
        Copy copy = get(id);
        // Else a pin that is missing was removed by another gateway.
        boolean restores = copy != null && (copy.isLocal() || calls.brokeSince(copy.confirmedAt));
        return calls.call(wait, store -> reconcile(store, id, copy, restores)).thenApply(found -> {
            keep(id, copy, found.orElse(null));
            return found;
        });
    }

    /** Reads the store's pin, after telling the store what it has missed of the copy. */
    private CompletableFuture<Optional<Pin>> reconcile(
            PinStore store, Digest id, @Nullable Copy copy, boolean restores) {
        Pin near = store.cached(id);
        return (near != null ? completedFuture(Optional.of(near)) : store.find(id, timeout))
                .thenCompose(found ->
                        copy == null ? completedFuture(found) : replay(store, id, copy, found.orElse(null), restores))
                .thenApply(found -> found.map(pin -> {
                    boolean used = copy != null && copy.owed && copy.returned() && copy.isAt(pin.instance());
                    if (used) {
                        store.renew(id, pin);
                    }
                    return checked(used ? pin.usedAt(clock.millis()) : pin);
                }));
    }

    private CompletableFuture<Optional<Pin>> replay(
            PinStore store, Digest id, Copy copy, @Nullable Pin found, boolean restores) {
        String instance = copy.pin().instance();
        if (copy.isRemoval()) {
            if (found != null && found.created() <= copy.pin().created()) {
                return store.remove(id, timeout).thenApply(removed -> Optional.empty());
            }
        } else if (found == null && restores) {
            return store.claim(id, instance, timeout).thenApply(result -> Optional.of(result.pin()));
        } else if (found != null && copy.isLocal() && found.instance().equals(copy.stored)) {
            return store.move(id, found.instance(), instance, timeout).thenApply(result -> Optional.of(result.pin()));
        }
        return completedFuture(Optional.ofNullable(found));
    }

    private Pin checked(Pin pin) {
        if (pin.instance().isEmpty()) {
            throw new IllegalStateException("it returned a pin without an instance");
        }
        return lifetime().onOurClock(pin, clock.millis());
    }

    /** Keeps the store's answer to a call that was made while {@code basis} was held. */
    private void keep(Digest id, @Nullable Copy basis, @Nullable Pin pin) {
        update(id, held -> {
            if (held != null
                    && held != basis
                    && held.owed
                    && (pin == null || held.isLocal() || held.isAt(pin.instance()))) {
                return held;
            }
            boolean returned = held != null && held.returned();
            return pin == null
                    ? null
                    : new Copy(pin, returned || pin.lastUsed() > pin.created(), pin.instance(), clock.nanos(), false);
        });
    }

    private static Optional<Pin> pinOf(@Nullable Copy copy) {
        return Optional.ofNullable(copy).filter(held -> !held.isRemoval()).map(Copy::pin);
    }

    /** Tells the store what a copy owes it. After a failure, {@link #maintain} does that again. */
    private CompletableFuture<?> pay(Digest id) {
        return refresh(id, timeout).whenComplete((found, error) -> owes.compareAndSet(false, error != null));
    }

    @Override
    public void maintain() {
        super.maintain();
        calls.probe();
        if (!calls.isDown() && catchingUp.isDone() && owes.getAndSet(false)) {
            List<Digest> owed = new ArrayList<>();
            forEachEntry((id, copy) -> {
                if (copy.owed) {
                    owed.add(id);
                }
            });
            catchingUp = completedFuture(null);
            for (int i = 0; i < owed.size(); i += BATCH) {
                List<Digest> batch = owed.subList(i, Math.min(i + BATCH, owed.size()));
                catchingUp = catchingUp.thenCompose(before ->
                        CompletableFuture.allOf(batch.stream().map(this::pay).toArray(CompletableFuture<?>[]::new)));
            }
        }
    }

    @Override
    public void limit(Duration newTtl, long maxPins) {
        super.limit(newTtl, maxPins);
        if (!newTtl.equals(ttl)) {
            ttl = newTtl;
            calls.replace(opener());
        }
    }

    @Override
    public void close() {
        calls.close();
        super.close();
    }
}
