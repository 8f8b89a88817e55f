package dev.gatewaylb.ring.internal.store;

import dev.gatewaylb.ring.pin.Digest;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Keeps one group's table equal to the other gateways'. Redis, the peers and a user's store each implement it.
 *
 * <p>A link has an arbiter, which takes the writes to a key one at a time: the server, or the oldest peer. The table asks
 * it only about keys that have no pin here, and to change a pin. In the background the link feeds the {@link Replica} what
 * other gateways write, and sends what the replica owes them.
 *
 * <p>No method blocks. Each future fails if there is no answer within {@code wait}.
 */
public interface Link {

    enum State {
        /** It is getting the table for the first time. */
        LOADING,
        IN_STEP,
        /** It has the table and no arbiter but itself, and knows of no other gateway. */
        ALONE,
        /** It has the table, but other gateways may be writing pins that it does not hear of. */
        CUT_OFF,
        /** It could not get the table. */
        NO_TABLE
    }

    /** What the key has after a conditional write, and whether that write made it. */
    record Reply(PinRecord record, boolean written) {}

    /** Names the group in the ids that stand for its keys. */
    String scope();

    State state();

    /** Whether the table has what the other gateways have, if there are any. */
    default boolean isInStep() {
        State state = state();
        return state == State.IN_STEP || state == State.ALONE;
    }

    /** The arbiter's record. It also fails if the arbiter has none, and may have missed one. */
    CompletableFuture<Optional<PinRecord>> read(Digest id, Duration wait);

    /** Has the arbiter store the record, unless the key has a pin to another instance than {@code from}. */
    CompletableFuture<Reply> write(Digest id, PinRecord record, @Nullable String from, Duration wait);

    /** Has the arbiter {@linkplain PinRecord#merge merge} the entry with its own, and yields the result. */
    CompletableFuture<PinRecord> offer(Digest id, PinEntry entry, Duration wait);

    /** Like {@link #offer}, for a move or a learned id that was made just now. */
    default CompletableFuture<PinRecord> replace(Digest id, PinEntry entry, Duration wait) {
        return offer(id, entry, wait);
    }

    /** How many pins name each instance, with all that the arbiter has taken by now. It may be empty if the replica has them. */
    default CompletableFuture<Map<String, Integer>> count(Duration wait) {
        return CompletableFuture.completedFuture(Map.of());
    }

    /** Whether it gives the table every pin, without being asked for it. */
    default boolean fillsTable() {
        return true;
    }

    /**
     * Whether a request may use the table's pin without asking the store. Every request calls it, so it must be quick.
     */
    default boolean vouchesFor(Digest id) {
        return true;
    }

    /** Completes normally, once it knows what a first decision needs, such as the drains, or has waited long enough. */
    default CompletableFuture<Void> started(Duration wait) {
        return CompletableFuture.completedFuture(null);
    }

    /** Why it is cut off or has no table, and what to do about that. */
    String trouble();

    /** Null unless a server holds the pins, and can list them. */
    default @Nullable PinServer server() {
        return null;
    }

    /** Called about once a second, off the request path. */
    default void maintain() {}

    void close();
}
