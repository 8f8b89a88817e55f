package dev.gatewaylb.ring.internal.cluster;

import dev.gatewaylb.ring.pin.Digest;
import dev.gatewaylb.ring.pin.Pin;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicIntegerArray;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.LongAdder;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A route as the balancer knows it, and the way in for its requests. */
public final class RingRoute {

    private static final int KEY_SLOTS = 4096;

    private final RouteSpec spec;
    private final Group group;
    private final LongAdder[] decisions;
    private final LongAdder[] moves;
    private final AtomicLong turn;

    /** Requests in flight by key. Keys that share a slot can only look hotter than they are. */
    private final @Nullable AtomicIntegerArray keyLoad;

    /** Counts carry over from the route that this one replaces. */
    RingRoute(RouteSpec spec, Group group, @Nullable RingRoute previous) {
        this.spec = spec;
        this.group = group;
        this.decisions = previous == null ? counters() : previous.decisions;
        this.moves = previous == null ? counters() : previous.moves;
        this.turn =
                previous == null ? new AtomicLong(ThreadLocalRandom.current().nextInt(1 << 20)) : previous.turn;
        AtomicIntegerArray load = previous == null ? null : previous.keyLoad;
        this.keyLoad = spec.loadFactor() == 0 ? null : load != null ? load : new AtomicIntegerArray(KEY_SLOTS);
    }

    private static LongAdder[] counters() {
        return Stream.generate(LongAdder::new).limit(Reason.values().length).toArray(LongAdder[]::new);
    }

    public RouteSpec spec() {
        return spec;
    }

    public Group group() {
        return group;
    }

    /**
     * Begins a request.
     *
     * @param issuedId an id that counts only if a backend issued it, and then comes before the key
     * @param carried the pin that the client brought
     */
    public Visit visit(@Nullable String key, @Nullable String issuedId, @Nullable Pin carried) {
        return new Visit(this, key, issuedId, carried);
    }

    /** How many attempts were routed for this reason. */
    public long decisions(Reason reason) {
        return decisions[reason.index()].sum();
    }

    /** How many sessions were moved for this reason. */
    public long moves(Reason reason) {
        return moves[reason.index()].sum();
    }

    void decided(Reason reason) {
        decisions[reason.index()].increment();
    }

    void moved(Reason reason) {
        moves[reason.index()].increment();
    }

    long turn(boolean take) {
        return take ? turn.getAndIncrement() : turn.get();
    }

    /** Adds to the key's requests in flight and returns them; always 0 without a load factor. */
    int keyLoad(@Nullable Digest key, int requests) {
        return keyLoad == null || key == null ? 0 : keyLoad.addAndGet((int) key.low() & (KEY_SLOTS - 1), requests);
    }
}
