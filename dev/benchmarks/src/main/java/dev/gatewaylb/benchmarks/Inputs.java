package dev.gatewaylb.benchmarks;

import dev.gatewaylb.ring.autoconfigure.LiveSettings;
import dev.gatewaylb.ring.internal.RingClock;
import dev.gatewaylb.ring.internal.affinity.Affinity;
import dev.gatewaylb.ring.internal.cluster.Decision;
import dev.gatewaylb.ring.internal.cluster.Instance;
import dev.gatewaylb.ring.internal.http.RequestView;
import dev.gatewaylb.ring.internal.request.RingRequest;
import dev.gatewaylb.ring.internal.route.KeySourceCheck;
import dev.gatewaylb.ring.internal.route.Route;
import dev.gatewaylb.ring.internal.route.RouteRegistry;
import java.net.URI;
import java.time.Clock;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Random;
import java.util.UUID;
import java.util.function.IntToDoubleFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.springframework.core.env.StandardEnvironment;
import org.springframework.http.HttpHeaders;

/** The same seeded keys and instances for every benchmark and peer. */
final class Inputs {

    /** The gateway's default on two cores. */
    static final int SHARDS = 8;

    private record Listed(String id, String address, double weight, boolean draining) implements Instance {}

    /** The key is given, so nothing is read from it. */
    private static final RequestView VIEW = new Get("GET", HttpHeaders.EMPTY, URI.create("/"), "/", "127.0.0.1");

    private record Get(String method, HttpHeaders headers, URI uri, String originalPath, String remoteAddress)
            implements RequestView {}

    private Inputs() {}

    /** A route with {@code sticky: memory} and default settings, to a service of 100 instances. */
    static Route route(int maxPins) {
        RouteRegistry rings = new RouteRegistry(
                new LiveSettings(new StandardEnvironment())::get,
                new Affinity.Stores(new RingClock(Clock.systemUTC()), SHARDS));
        Map<String, String> arguments = Map.of("key", "header:X-User-Id", "max-pins", Integer.toString(maxPins));
        rings.install("benchmark", List.of(rings.parse("cart", "cart", "cart", arguments, KeySourceCheck.NO_ROUTE)));
        Route route = Objects.requireNonNull(rings.routes().get("cart"));
        route.group()
                .service()
                .update(
                        addresses(100).stream()
                                .map(address -> new Listed(address, address, 1, false))
                                .toList(),
                        route.service().now());
        return route;
    }

    /** One request with this key, from finding its pin to its end. */
    static Decision request(Route route, String key) {
        RingRequest request = new RingRequest(route, VIEW, route.session(place -> List.of(), key), null);
        Decision decision = request.choose(null).join();
        request.end();
        return decision;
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
