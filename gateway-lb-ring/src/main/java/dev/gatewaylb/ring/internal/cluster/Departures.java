package dev.gatewaylb.ring.internal.cluster;

import dev.gatewaylb.ring.pin.Pin;
import java.util.LinkedHashMap;
import java.util.Map;

/** Tells a pin to an instance that has left from a pin to one that this gateway has not seen yet. */
final class Departures {

    /** How far one gateway's list may trail another's: Eureka's three caches of 30 s each. */
    static final long LAG_MILLIS = 90_000;

    private static final int MOST = 20_000;

    private final Map<String, Long> leftAt = new LinkedHashMap<>();

    /** When the registry last answered; 0 if never. */
    volatile long lastAnswer;

    synchronized void left(String id, long now) {
        leftAt.remove(id);
        leftAt.put(id, now);
        if (leftAt.size() > MOST) {
            leftAt.remove(leftAt.keySet().iterator().next());
        }
    }

    /** For a pin whose instance is not a member here. */
    synchronized boolean mayBeNew(Pin pin) {
        Long left = leftAt.get(pin.instance());
        return (left == null || pin.created() > left) && pin.created() > lastAnswer - LAG_MILLIS;
    }

    synchronized void prune() {
        leftAt.values().removeIf(left -> left <= lastAnswer - LAG_MILLIS);
    }
}
