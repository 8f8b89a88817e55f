package dev.gatewaylb.ring.internal.store;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.gatewaylb.ring.internal.Printable;
import dev.gatewaylb.ring.pin.Digest;
import dev.gatewaylb.ring.pin.Pin;
import dev.gatewaylb.ring.pin.PinStore;
import dev.gatewaylb.ring.pin.PinStoreFactory;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Links a table to a user's {@link PinStore}. That can neither list its pins nor tell of a change, so the table has only the
 * pins that this gateway has seen, and trusts each for a second while the store answers.
 *
 * <p>A store cannot say why a pin is missing. So a removal leaves a marker under another key, and a missing pin that has
 * none was lost and is stored again.
 */
public final class UserStoreLink implements Link {

    private static final long MAX_STALENESS = Duration.ofSeconds(1).toNanos();
    private static final int MOST_TRUSTED = 200_000;
    private static final int THREADS = 8;

    // A stored format.
    private static final byte[] MARKER_SCOPE = "removed".getBytes(UTF_8);
    private static final String MARKER = "removed";

    private final String scope;
    private final Replica replica;
    private final Function<Duration, PinStore> factory;
    private final Duration timeout;
    private final GuardedCalls calls;
    private final Map<Digest, Long> confirmedAt = new ConcurrentHashMap<>();
    private Duration life;

    public UserStoreLink(PinStoreFactory factory, String service, String group, Replica replica) {
        this(factory, service, group, replica, CallThreads.pool(THREADS));
    }

    public UserStoreLink(PinStoreFactory factory, String service, String group, Replica replica, CallThreads threads) {
        this.scope = service + '\0' + group;
        this.replica = replica;
        this.factory = ttl -> factory.open(service, group, ttl);
        this.timeout = factory.timeout();
        this.life = replica.lifetime().afterRenewal();
        String name = "The pin store of group " + Printable.of(group) + " of " + Printable.of(service);
        this.calls = new GuardedCalls(name, opener(life), timeout, replica.clock(), threads);
        // Not on the request's thread, since it may sweep the table.
        AtomicBoolean due = new AtomicBoolean();
        replica.onOwed(() -> {
            if (!calls.isDown() && due.compareAndSet(false, true)) {
                threads.after(Duration.ZERO, () -> {
                    due.set(false);
                    sendOwed();
                });
            }
        });
    }

    private Supplier<PinStore> opener(Duration ttl) {
        return () -> factory.apply(ttl);
    }

    @Override
    public String scope() {
        return scope;
    }

    @Override
    public State state() {
        return calls.isDown() ? State.CUT_OFF : State.IN_STEP;
    }

    @Override
    public String trouble() {
        return "its store does not answer. The log has the store's error.";
    }

    @Override
    public boolean fillsTable() {
        return false;
    }

    @Override
    public boolean vouchesFor(Digest id) {
        Long confirmed = confirmedAt.get(id);
        return calls.isDown() || (confirmed != null && replica.clock().nanos() - confirmed < MAX_STALENESS);
    }

    @Override
    public CompletableFuture<Optional<PinRecord>> read(Digest id, Duration wait) {
        boolean held = replica.get(id) != null;
        // Only an answer that becomes the copy may vouch for it.
        return held
                ? calls.call(
                        wait,
                        store -> find(store, id)
                                .thenCompose(
                                        found -> found.isEmpty() ? findRemoval(store, id) : completedFuture(found)))
                : calls.call(wait, store -> find(store, id))
                        .thenApply(found -> found.isEmpty() ? found : trusted(id, found));
    }

    @Override
    public CompletableFuture<Reply> write(Digest id, PinRecord record, @Nullable String from, Duration wait) {
        String to = record.pin().instance();
        return call(
                id,
                wait,
                store -> (from == null ? store.claim(id, to, timeout) : store.move(id, from, to, timeout))
                        .thenApply(result -> new Reply(recordOf(result.pin()), result.written())));
    }

    @Override
    public CompletableFuture<PinRecord> replace(Digest id, PinEntry entry, Duration wait) {
        return call(
                id,
                wait,
                store -> entry.isRemoval()
                        ? remove(store, id, entry)
                        : store.put(id, entry.instance(), timeout).thenApply(UserStoreLink::recordOf));
    }

    @Override
    public CompletableFuture<PinRecord> offer(Digest id, PinEntry entry, Duration wait) {
        return call(
                id,
                wait,
                store -> find(store, id)
                        .thenCompose(found ->
                                found.isPresent() ? merge(store, id, entry, found.get()) : restore(store, id, entry)));
    }

    private CompletableFuture<PinRecord> merge(PinStore store, Digest id, PinEntry entry, PinRecord stored) {
        String there = stored.pin().instance();
        if (entry.isAt(there) && entry.state() != PinEntry.State.SAVED && entry.returned()) {
            store.renew(id, stored.pin());
            return completedFuture(stored.usedAt(replica.clock().millis()));
        } else if (entry.isAt(there) || !outranks(entry, stored)) {
            return completedFuture(stored);
        }
        return entry.isRemoval()
                ? remove(store, id, entry)
                : store.move(id, there, entry.instance(), timeout).thenApply(result -> recordOf(result.pin()));
    }

    private CompletableFuture<PinRecord> restore(PinStore store, Digest id, PinEntry entry) {
        if (entry.isRemoval()) {
            return entry.state() == PinEntry.State.LOCAL ? remove(store, id, entry) : completedFuture(entry.record());
        }
        return findRemoval(store, id)
                .thenCompose(removal -> removal.isPresent() && !outranks(entry, removal.get())
                        ? completedFuture(removal.get())
                        : store.claim(id, entry.instance(), timeout).thenApply(result -> recordOf(result.pin())));
    }

    /**
     * Whether the entry wins over the store's pin. If the store once had this entry, whatever replaced it there is
     * newer, whatever its date.
     */
    private static boolean outranks(PinEntry entry, PinRecord stored) {
        return entry.state() == PinEntry.State.LOCAL
                && entry.isAt(entry.record().merge(stored).pin().instance());
    }

    private CompletableFuture<PinRecord> remove(PinStore store, Digest id, PinEntry removal) {
        return store.put(PinIds.of(MARKER_SCOPE, id), MARKER, timeout)
                .thenCompose(marker -> store.remove(id, timeout))
                .thenApply(removed -> removal.record());
    }

    private CompletableFuture<Optional<PinRecord>> findRemoval(PinStore store, Digest id) {
        return store.find(PinIds.of(MARKER_SCOPE, id), timeout)
                .thenApply(found -> found.map(
                        marker -> PinRecord.of(PinRecord.REMOVED, PinRecord.Origin.DECISION, marker.created())));
    }

    private CompletableFuture<Optional<PinRecord>> find(PinStore store, Digest id) {
        Pin near = store.cached(id);
        return (near != null ? completedFuture(Optional.of(near)) : store.find(id, timeout))
                .thenApply(found -> found.map(UserStoreLink::recordOf));
    }

    /** The store does not keep a pin's origin. As a decision, it yields only to a later one. */
    private static PinRecord recordOf(Pin pin) {
        if (pin.instance().isEmpty()) {
            throw new IllegalStateException("it returned a pin without an instance");
        }
        return new PinRecord(pin, PinRecord.Origin.DECISION, pin.lastUsed() > pin.created());
    }

    private <T> CompletableFuture<T> call(Digest id, Duration wait, Function<PinStore, CompletableFuture<T>> call) {
        return calls.call(wait, call).thenApply(answer -> trusted(id, answer));
    }

    private <T> T trusted(Digest id, T answer) {
        if (confirmedAt.size() < MOST_TRUSTED) {
            confirmedAt.put(id, replica.clock().nanos());
        }
        return answer;
    }

    private void sendOwed() {
        replica.offerOwed(this, timeout, id -> !calls.isDown());
    }

    @Override
    public void maintain() {
        long now = replica.clock().nanos();
        confirmedAt.values().removeIf(confirmed -> now - confirmed >= MAX_STALENESS);
        if (!life.equals(replica.lifetime().afterRenewal())) {
            life = replica.lifetime().afterRenewal();
            calls.replace(opener(life));
        }
        calls.probe();
        if (!calls.isDown()) {
            sendOwed();
        }
    }

    @Override
    public void close() {
        calls.close();
    }
}
