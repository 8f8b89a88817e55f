package dev.gatewaylb.ring.internal.store.redis;

import dev.gatewaylb.ring.internal.store.DrainBoard;
import dev.gatewaylb.ring.internal.store.DrainBoard.Times;
import java.util.Map;

/** A service on the drain board, which has every instance but {@code departed}. */
final class Follower implements DrainBoard.Follower {
    static final Times OPEN_ENDED = new Times(1_893_456_000_000L, Times.NO_DEADLINE);

    volatile Map<String, Times> drained = Map.of();
    volatile Map<String, Long> earliest = Map.of();
    volatile Map<String, Long> seen = Map.of();
    private volatile Map<String, Times> unshared = Map.of();
    private final DrainBoard board;

    Follower(GatewayPins replica, String service) {
        board = replica.stores.drains();
        board.watch(service, this);
    }

    boolean drain(String instance, Times times) {
        unshared = Map.of(instance, times);
        boolean shared = board.share().join();
        unshared = Map.of();
        return shared;
    }

    @Override
    public boolean has(String instance) {
        return !instance.equals("departed");
    }

    @Override
    public Map<String, Times> unshared() {
        return unshared;
    }

    @Override
    public Map<String, Long> seen() {
        return seen;
    }

    @Override
    public void read(Map<String, Times> byOperators, Map<String, Long> byAnyGateway) {
        drained = byOperators;
        earliest = byAnyGateway;
    }
}
