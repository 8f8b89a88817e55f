package dev.gatewaylb.benchmarks;

import dev.gatewaylb.ring.internal.cluster.Instance;
import dev.gatewaylb.ring.internal.cluster.RingRoute;
import dev.gatewaylb.ring.internal.cluster.Rings;
import dev.gatewaylb.ring.internal.cluster.RouteSpec;
import dev.gatewaylb.ring.internal.cluster.ServiceSettings;
import dev.gatewaylb.ring.internal.cluster.Sticky;
import java.time.Clock;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Random;
import java.util.UUID;
import java.util.function.IntToDoubleFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The same seeded keys and instances for every benchmark and peer. */
final class Inputs {

    /** The gateway's default on two cores. */
    static final int SHARDS = 8;

    private record Listed(String id, String address, double weight, boolean draining) implements Instance {}

    private Inputs() {}

    /** A route with {@code sticky: memory} and default settings, to a service of 100 instances. */
    static RingRoute route(int maxPins) {
        Rings rings = new Rings(Clock.systemUTC(), SHARDS, () -> {
            throw new IllegalStateException("No route here uses Redis");
        });
        RouteSpec spec =
                new RouteSpec("cart", "cart", "cart", "cart", Sticky.MEMORY, Duration.ofMinutes(30), maxPins, 0, true);
        rings.install(List.of(spec), service -> ServiceSettings.DEFAULT);
        RingRoute route = Objects.requireNonNull(rings.routes().get("cart"));
        route.group()
                .service()
                .update(addresses(100).stream()
                        .map(address -> new Listed(address, address, 1, false))
                        .toList());
        return route;
    }

    static String[] uuids(int count) {
        Random random = new Random(1);
        return Stream.generate(() -> new UUID(random.nextLong(), random.nextLong()).toString())
                .limit(count)
                .toArray(String[]::new);
    }

    static List<String> addresses(int count) {
        return addresses(count, 8080);
    }

    static List<String> addresses(int count, int port) {
        return IntStream.range(0, count)
                .mapToObj(i -> "10.0." + i / 250 + "." + (i % 250 + 1) + ":" + port)
                .toList();
    }

    static Map<String, Double> weights(int count, IntToDoubleFunction weight) {
        Map<String, Double> weights = new LinkedHashMap<>();
        addresses(count).forEach(address -> weights.put(address, weight.applyAsDouble(weights.size())));
        return weights;
    }
}
