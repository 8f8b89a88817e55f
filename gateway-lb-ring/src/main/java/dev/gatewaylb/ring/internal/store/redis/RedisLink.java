package dev.gatewaylb.ring.internal.store.redis;

import dev.gatewaylb.ring.internal.store.Link;
import dev.gatewaylb.ring.internal.store.PinEntry;
import dev.gatewaylb.ring.internal.store.PinRecord;
import dev.gatewaylb.ring.internal.store.PinServer;
import dev.gatewaylb.ring.internal.store.Replica;
import dev.gatewaylb.ring.internal.store.StoreObserver.Operation;
import dev.gatewaylb.ring.pin.Digest;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Links one group's table to Redis, which is the arbiter. The {@link ChangeFeed} and the {@link TableLoader} fill it. */
final class RedisLink implements Link {

    final Replica replica;
    final RemotePins remote;
    final TableLoader loader;
    private final RedisSharing.Client client;
    private final Consumer<RedisLink> onClose;

    RedisLink(Replica replica, RemotePins remote, RedisSharing.Client client, Consumer<RedisLink> onClose) {
        this.replica = replica;
        this.remote = remote;
        this.client = client;
        this.onClose = onClose;
        this.loader = new TableLoader(this, client);
    }

    @Override
    public String scope() {
        return remote.scope();
    }

    @Override
    public State state() {
        Masters masters = client.calls().masters();
        if (!loader.hasLoaded()) {
            return masters.allUp() || !masters.firstAttempt().isDone() ? State.LOADING : State.NO_TABLE;
        }
        return client.roster().isAlone() ? State.ALONE : masters.allUp() ? State.IN_STEP : State.CUT_OFF;
    }

    @Override
    public String trouble() {
        return "Redis does not answer. Restore it or the way to it, and restart no gateway until then.";
    }

    @Override
    public boolean vouchesFor(Digest id) {
        client.feed().wake(Layout.partition(id));
        return true;
    }

    @Override
    public CompletableFuture<Optional<PinRecord>> read(Digest id, Duration wait) {
        return remote.find(id, wait).thenApply(found -> {
            if (found.isEmpty() && client.roster().isRecovering()) {
                throw new IllegalStateException("Other gateways may still be storing what Redis has missed");
            }
            return found;
        });
    }

    @Override
    public CompletableFuture<Reply> write(Digest id, PinRecord record, @Nullable String from, Duration wait) {
        client.feed().wake(Layout.partition(id));
        return remote.send(
                from == null ? Operation.CLAIM : Operation.MOVE, RemotePins.Verb.WRITE, id, record, from, wait);
    }

    @Override
    public CompletableFuture<PinRecord> offer(Digest id, PinEntry entry, Duration wait) {
        return offer(Operation.RENEW, id, entry.record(), wait);
    }

    @Override
    public CompletableFuture<PinRecord> replace(Digest id, PinEntry entry, Duration wait) {
        return offer(entry.record().isRemoval() ? Operation.REMOVE : Operation.PUT, id, entry.record(), wait);
    }

    private CompletableFuture<PinRecord> offer(Operation operation, Digest id, PinRecord record, Duration wait) {
        return remote.send(operation, RemotePins.Verb.OFFER, id, record, null, wait)
                .thenApply(Reply::record);
    }

    @Override
    public CompletableFuture<Map<String, Integer>> count(Duration wait) {
        return client.calls().within(wait, client.feed().readAll()).thenApply(done -> Map.of());
    }

    /** Takes a record from the log. */
    void changed(Digest id, PinRecord record) {
        if (replica.wantsAll() || replica.get(id) != null) {
            replica.receive(id, record);
        }
    }

    /** Redis had no pin for a key that a gateway asked about, and now has one to this instance, or none if that is empty. */
    void missed(Digest id, String instance) {
        PinEntry held = replica.get(id);
        if (held != null && !held.isAt(instance)) {
            replica.owe(id);
        }
    }

    @Override
    public CompletableFuture<Void> started(Duration wait) {
        return client.started(wait);
    }

    @Override
    public PinServer server() {
        return remote;
    }

    @Override
    public void close() {
        onClose.accept(this);
    }
}
