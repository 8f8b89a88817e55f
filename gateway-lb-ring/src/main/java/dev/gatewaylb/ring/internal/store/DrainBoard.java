package dev.gatewaylb.ring.internal.store;

import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Predicate;

/** The drains that all gateways share. It never connects by itself: it works while {@link SharedPinStores#inUse()}. */
public interface DrainBoard {

    /**
     * Drains or undrains an instance for all gateways, which see it within about a second.
     *
     * @return completes normally and soon: true once the server has the change and this gateway's watchers have heard of
     *     it, false if the server is not in use or did not answer
     */
    CompletableFuture<Boolean> set(String service, String instance, boolean drained);

    /**
     * Follows a service's drained instances. While the server is down, the last set stands.
     *
     * @param present whether the service still has an instance; a drain lapses once no gateway has said so for a while
     * @param listener gets the whole set at each change, starting from the empty set, and must not block
     */
    Watch watch(String service, Predicate<String> present, Consumer<Set<String>> listener);

    /** Ends when closed. */
    interface Watch extends AutoCloseable {
        @Override
        void close();
    }
}
