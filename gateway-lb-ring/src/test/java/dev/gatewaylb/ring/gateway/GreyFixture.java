package dev.gatewaylb.ring.gateway;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gatewaylb.ring.internal.Warnings;
import dev.gatewaylb.ring.internal.cluster.Outcome;
import dev.gatewaylb.ring.internal.cluster.Prober;
import dev.gatewaylb.ring.internal.request.HealthTicker;
import dev.gatewaylb.ring.internal.route.RouteRegistry;
import dev.gatewaylb.testing.SessionBackend;
import dev.gatewaylb.testing.TestClock;
import dev.gatewaylb.testing.TestGateway;
import dev.gatewaylb.testing.User;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import org.junit.jupiter.api.AutoClose;

/** Three backends that hold sessions, behind gateways whose time passes only when a test says so. */
abstract class GreyFixture {

    static final String SECRET = "gateway.ring.secrets: AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8=\n";
    static final String COMMON = SECRET + "management.endpoints.web.exposure.include: ring\n";

    @AutoClose
    final SessionBackend a = new SessionBackend("A");

    @AutoClose
    final SessionBackend b = new SessionBackend("B");

    @AutoClose
    final SessionBackend c = new SessionBackend("C");

    /** The test gives it its ticks. */
    static TestGateway start(TestGateway.Builder builder, TestClock clock) {
        TestGateway gateway = builder.clock(clock).unobserved().start();
        gateway.bean(HealthTicker.class).close();
        return gateway;
    }

    /** It waits for every probe that has an answer coming. On a busy machine the clock would otherwise outrun them. */
    static void tick(TestGateway gateway, String service, Set<String> hung) {
        List<CompletableFuture<Outcome>> probes = new ArrayList<>();
        gateway.bean(RouteRegistry.class).services().get(service).outliers().tick((asking, member) -> {
            // What the gateway adds to this future has run by the time the other completes.
            CompletableFuture<Outcome> told = new CompletableFuture<>();
            CompletableFuture<Outcome> heard = gateway.bean(Prober.class)
                    .probe(asking, member)
                    .whenComplete((outcome, none) -> told.complete(outcome));
            if (!hung.contains(member.id())) {
                probes.add(heard);
            }
            return told;
        });
        probes.forEach(CompletableFuture::join);
    }

    /** Thirty users with a session, by the name of its backend. */
    static Map<String, List<User>> logIn(TestGateway gateway, String service) {
        return User.many("user", 30).stream()
                .collect(Collectors.groupingBy(user -> user.visit(gateway, "/" + service)));
    }

    static void assertAtHome(Map<String, List<User>> users, TestGateway gateway, String service) {
        users.forEach((home, list) ->
                assertThat(list).map(user -> user.visit(gateway, "/" + service)).containsOnly(home));
    }

    int lost() {
        return a.lost() + b.lost() + c.lost();
    }

    static String warnings(TestGateway gateway) {
        return gateway.bean(Warnings.class).list().toString();
    }
}
