package dev.gatewaylb.benchmarks;

import dev.gatewaylb.ring.hash.HashRing;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Setup;

/** How building a ring, changing it and looking a key up grow with the number of instances. */
@SuppressWarnings("NullAway.Init")
public class ScaleBenchmark extends Timed {

    @Param({"100", "1000", "10000"})
    public int instances;

    private List<String> addresses;
    private HashRing ring;

    @Setup
    public void setUp() {
        addresses = Inputs.addresses(instances);
        ring = HashRing.of(addresses);
    }

    @Benchmark
    @OutputTimeUnit(TimeUnit.MILLISECONDS)
    public HashRing build() {
        return HashRing.of(addresses);
    }

    @Benchmark
    @OutputTimeUnit(TimeUnit.MILLISECONDS)
    public HashRing addOne() {
        return ring.with("10.0.0.0:8080");
    }

    @Benchmark
    public @Nullable String lookup(Keys keys) {
        return ring.owner(keys.next());
    }
}
