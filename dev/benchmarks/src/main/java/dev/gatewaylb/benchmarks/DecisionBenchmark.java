package dev.gatewaylb.benchmarks;

import dev.gatewaylb.ring.internal.cluster.Decision;
import dev.gatewaylb.ring.internal.cluster.Reason;
import dev.gatewaylb.ring.internal.route.Route;
import dev.gatewaylb.ring.pin.Digest;
import dev.gatewaylb.ring.pin.Pin;
import java.util.Arrays;
import java.util.Collections;
import java.util.Map;
import java.util.Objects;
import java.util.Random;
import java.util.concurrent.ConcurrentHashMap;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.TearDown;

/** All that the balancer does for a request whose pin is in memory, beside hashing and a bare map lookup. */
@SuppressWarnings("NullAway.Init")
public class DecisionBenchmark extends Timed {

    @Param({"1000", "100000"})
    public int pins;

    private Route route;
    private final Map<Digest, Pin> map = new ConcurrentHashMap<>();
    private String[] keys;
    private int turn;

    @Setup
    public void setUp() {
        route = Inputs.route(pins);
        keys = Inputs.uuids(pins);
        // Sessions return in another order than they came in, or the processor would fetch their pins ahead.
        String[] arrivals = keys.clone();
        Collections.shuffle(Arrays.asList(arrivals), new Random(1));
        for (int request = 0; request < 2 * pins; request++) {
            decide(arrivals[request % pins]);
        }
        for (String key : arrivals) {
            map.put(Digest.of(key), new Pin("10.0.0.1:8080", 0, 0));
        }
    }

    @TearDown
    public void checkThatEveryPinHeld() {
        if (route.decisions(Reason.NEW) != pins) {
            throw new IllegalStateException(route.decisions(Reason.NEW) + " claims for " + pins + " keys");
        }
    }

    @Benchmark
    public Digest hashing() {
        return Digest.of(nextKey());
    }

    /** The least that any map of pins costs: what it adds to hashing is the wait for memory. */
    @Benchmark
    public String bareMap() {
        return Objects.requireNonNull(map.get(Digest.of(nextKey()))).instance();
    }

    @Benchmark
    public Decision whole() {
        return decide(nextKey());
    }

    private Decision decide(String key) {
        return Inputs.request(route, key);
    }

    private String nextKey() {
        turn = turn + 1 == keys.length ? 0 : turn + 1;
        return keys[turn];
    }
}
