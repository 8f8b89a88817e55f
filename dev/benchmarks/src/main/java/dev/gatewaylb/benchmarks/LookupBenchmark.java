package dev.gatewaylb.benchmarks;

import dev.gatewaylb.ring.hash.HashRing;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.Warmup;

/** From a UUID string to an instance, beside the peers and beside hashing alone. */
@SuppressWarnings("NullAway.Init")
@Warmup(iterations = 1, time = 2) // Dubbo takes this long to reach its best.
public class LookupBenchmark extends Timed {

    @Param("100")
    public int instances;

    @Param({"hashing", "ring", "armeria", "dubbo", "ketama"})
    public String subject;

    private Function<String, @Nullable Object> lookup;

    @Setup
    public void setUp() {
        List<String> addresses = Inputs.addresses(instances);
        lookup = switch (subject) {
            case "hashing" -> key -> Peers.XXH3.hashCharsToLong(key) == 0 ? null : key;
            case "ring" -> HashRing.of(addresses)::owner;
            case "armeria" -> Peers.armeria(addresses);
            case "dubbo" -> Peers.dubbo(addresses);
            case "ketama" -> Peers.ketama(addresses);
            default -> throw new IllegalArgumentException("Unknown subject: " + subject);
        };
    }

    @Benchmark
    public @Nullable Object lookup(Keys keys) {
        return lookup.apply(keys.next());
    }
}
