package dev.gatewaylb.ring.internal.actuate;

import static dev.gatewaylb.testing.TestGateway.ROUTES;
import static dev.gatewaylb.testing.TestGateway.ring;
import static dev.gatewaylb.testing.TestGateway.route;
import static org.assertj.core.api.Assertions.assertThat;

import dev.gatewaylb.ring.internal.cluster.Visit;
import dev.gatewaylb.ring.internal.route.Route;
import dev.gatewaylb.ring.internal.route.RouteRegistry;
import dev.gatewaylb.testing.TestGateway;
import dev.gatewaylb.testing.TestRegistry;
import java.net.http.HttpResponse;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.springframework.cloud.client.ServiceInstance;

/**
 * Times the endpoint with a million pins on a thousand instances. It runs only when it is named:
 *
 * <pre>mvn -q test -pl gateway-lb-ring -am -Dtest=StateReadBenchmark -DargLine=-Xmx1g</pre>
 *
 * The times are in {@code target/surefire-reports}.
 */
class StateReadBenchmark {

    private static final int PINS = 1_000_000;
    private static final int INSTANCES = 1000;
    private static final int READS = 6;

    @Test
    void readsStateWithAMillionPins() {
        String yaml =
                "management.endpoints.web.exposure.include: ring\n" + ROUTES + route("app", ring("max-pins: " + PINS));
        try (TestGateway gateway = TestGateway.of(yaml).start()) {
            Operator operator = new Operator(gateway);
            // A server's first request loads its classes, whatever it asks for.
            operator.read("");
            gateway.serve(
                    "app",
                    IntStream.rangeClosed(1, INSTANCES)
                            .mapToObj(TestRegistry::instance)
                            .toArray(ServiceInstance[]::new));
            Route route = gateway.bean(RouteRegistry.class).routes().get("app");
            for (int i = 0; i < PINS; i++) {
                Visit visit = Visit.of(route, "user-" + i, null, null);
                visit.next(null).join();
                visit.end();
            }

            time(operator, "");
            time(operator, "/services/app?remove=127.0.0.1:1");
            assertThat(operator.read("").at("/services/app/groups/0/pins").asInt())
                    .isEqualTo(PINS);
        }
    }

    private static void time(Operator operator, String path) {
        List<Long> millis = new ArrayList<>();
        for (int i = 0; i < READS; i++) {
            long began = System.nanoTime();
            HttpResponse<String> response = operator.get(path);
            millis.add((System.nanoTime() - began) / 1_000_000);
            Operator.ok(response);
        }
        System.out.println("GET /actuator/ring" + path + ", in ms: " + millis);
    }
}
