package dev.gatewaylb.benchmarks;

import static java.util.Objects.requireNonNull;

import dev.gatewaylb.ring.internal.store.PinTable;
import dev.gatewaylb.ring.pin.Digest;
import dev.gatewaylb.ring.pin.Pin;
import java.time.Clock;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.Threads;

/** Hits on live pins from two threads. A hit finds the pin, checks that it has not expired, and keeps it alive. */
@Threads(2)
@BenchmarkMode(Mode.Throughput)
@OutputTimeUnit(TimeUnit.MICROSECONDS)
@SuppressWarnings("NullAway.Init")
public class PinBenchmark extends Timed {

    private static final Duration TTL = Duration.ofMinutes(30);
    private static final Clock CLOCK = Clock.systemUTC();

    @Param({"100000", "1000000"})
    public int pins;

    @Param({"store", "lockedLru"})
    public String subject;

    private Function<Digest, Pin> hit;

    /** Each thread picks its own sessions at random. */
    @State(Scope.Thread)
    public static class Chooser {
        final SplittableRandom random = new SplittableRandom();
    }

    @Setup
    public void setUp() {
        hit = switch (subject) {
            case "store" -> store();
            case "lockedLru" -> lockedLru();
            default -> throw new IllegalArgumentException("Unknown subject: " + subject);
        };
        for (int session = 0; session < pins; session++) {
            requireNonNull(hit.apply(digest(session)));
        }
    }

    private Function<Digest, Pin> store() {
        PinTable store = PinTable.inMemory(Inputs.SHARDS, TTL, pins, CLOCK);
        for (int session = 0; session < pins; session++) {
            store.claim(digest(session), "10.0.0.1:8080", Duration.ZERO).join();
        }
        return key -> {
            long now = CLOCK.millis();
            Pin pin = requireNonNull(store.cached(key, now));
            store.renew(key, pin, now);
            return pin;
        };
    }

    private Function<Digest, Pin> lockedLru() {
        class Entry {
            final Pin pin = new Pin("10.0.0.1:8080", 0, 0);
            long lastUsed = CLOCK.millis();
        }
        Map<Digest, Entry> map = new LinkedHashMap<>(16, 0.75f, true);
        for (int session = 0; session < pins; session++) {
            map.put(digest(session), new Entry());
        }
        long ttl = TTL.toMillis();
        return key -> {
            long now = CLOCK.millis();
            synchronized (map) {
                Entry entry = requireNonNull(map.get(key));
                if (now - entry.lastUsed >= ttl) {
                    throw new IllegalStateException("The run outlasted the ttl");
                }
                entry.lastUsed = now;
                return entry.pin;
            }
        };
    }

    /** Computed, as a table of digests would add a cache miss to both subjects. */
    private static Digest digest(int session) {
        return new Digest(Peers.XXH3.hashLongToLong(session), session);
    }

    @Benchmark
    public Pin hit(Chooser chooser) {
        return hit.apply(digest(chooser.random.nextInt(pins)));
    }
}
