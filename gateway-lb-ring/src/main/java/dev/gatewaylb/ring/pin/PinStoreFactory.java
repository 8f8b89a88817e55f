package dev.gatewaylb.ring.pin;

import java.time.Duration;

/**
 * Makes the stores of {@code sticky: bean:NAME}, one for each group. Declare it as a bean of that name.
 *
 * <p>The gateway calls the factory and its stores on threads of its own, never on an event loop. A call may throw, fail
 * or hang: the gateway then serves from the pins that it has seen, and brings the store up to date later.
 */
@FunctionalInterface
public interface PinStoreFactory {

    /**
     * Opens a group's store. If this throws, the gateway tries again about once a second.
     *
     * <p>When a refresh changes the group's {@code ttl}, the gateway opens another store, which should find the pins of
     * the first. A store that is {@link AutoCloseable} is closed once it is replaced, when no route uses its group any
     * more, and when the gateway stops. Closing must leave the pins for the other gateways.
     *
     * @param service the service's id
     * @param group the group's name, which is unique within its service
     * @param ttl how long the store must keep a pin after it was written or renewed. It is an eighth longer than the
     *     route's {@code ttl}, because the gateway renews a pin only once in that eighth.
     */
    PinStore open(String service, String group, Duration ttl);

    /** The longest that one request waits for a store, over all its calls: from 1 ms to 1 minute. */
    default Duration timeout() {
        return Duration.ofMillis(250);
    }
}
