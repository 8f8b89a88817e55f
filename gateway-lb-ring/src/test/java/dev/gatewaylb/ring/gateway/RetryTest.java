package dev.gatewaylb.ring.gateway;

import static dev.gatewaylb.testing.Client.USER;
import static dev.gatewaylb.testing.TestGateway.ROUTES;
import static dev.gatewaylb.testing.TestGateway.ring;
import static dev.gatewaylb.testing.TestGateway.route;
import static org.assertj.core.api.Assertions.assertThat;

import dev.gatewaylb.ring.internal.Warnings;
import dev.gatewaylb.ring.internal.cluster.Member;
import dev.gatewaylb.testing.BadTlsPort;
import dev.gatewaylb.testing.Client;
import dev.gatewaylb.testing.DarkPort;
import dev.gatewaylb.testing.SessionBackend;
import dev.gatewaylb.testing.TestClock;
import dev.gatewaylb.testing.TestGateway;
import dev.gatewaylb.testing.TestRegistry;
import dev.gatewaylb.testing.User;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.net.http.HttpRequest.BodyPublishers;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What is sent again, and to whom. */
class RetryTest extends GreyFixture {

    static final String RETRY = "{ name: Retry, args: { retries: 2 } }";
    static final TestClock clock = new TestClock();

    @AutoClose
    static final TestGateway gateway = start(
            TestGateway.of(COMMON
                    + "spring.cloud.gateway.server.webflux.httpclient.ssl.use-insecure-trust-manager: true\n"
                    + "gateway.ring.services.tls.ejection.failures: off\n"
                    + "gateway.ring.services.grpc.ejection.statuses: [503]\n"
                    + ROUTES
                    + route("learn", "{ name: Ring, args: { learn: 'cookie:SID' } }", RETRY)
                    + route("cookie", RETRY, ring("sticky: cookie"))
                    + route("stay", ring("on-retry: stay"), RETRY)
                    + route("none", ring("sticky: none", "on-retry: stay"), RETRY)
                    + route("key", ring("on-retry: next"), RETRY)
                    + route("first", ring("sticky: cookie"), RETRY)
                    + route("tls", ring("sticky: none"))
                    + route("grpc", ring())
                    + "  - { id: dark, uri: 'lb://dark', predicates: ['Path=/dark/**'], filters: ["
                    + ring("sticky: cookie") + "], metadata: { connect-timeout: 200 } }\n"),
            clock);

    @ParameterizedTest
    @ValueSource(strings = {"learn", "cookie", "stay", "none"})
    void aSessionsRetryStaysHome(String service) {
        gateway.serve(service, a.instance(), b.instance(), c.instance());
        Map<String, List<User>> users = logIn(gateway, service);

        for (SessionBackend home : List.of(a, b, c)) {
            for (User user : users.getOrDefault(home.name(), List.of())) {
                home.failOnce(500);
                home.failOnce(0);
                assertThat(user.visit(gateway, "/" + service)).isEqualTo(home.name());
            }
        }
        assertThat(lost()).isZero();
        assertThat(warnings(gateway)).doesNotContain("route=" + service);
    }

    @Test
    void underNextAReplacedSessionRaisesAWarningThatEndsWithItsCause() {
        gateway.serve("key", a.instance("weight", "1e9"), b.instance());
        User user = new User("u");
        user.visit(gateway, "/key");
        a.failOnce(500);

        assertThat(user.visit(gateway, "/key")).isEqualTo("B");

        assertThat(gateway.get("/actuator/ring").body())
                .contains("\"code\":\"retry-replaced-session\",\"route\":\"key\"", "on-retry: stay");
        Gauge gauge = gateway.bean(MeterRegistry.class)
                .get("gateway.ring.warnings")
                .tag("code", "retry-replaced-session")
                .gauge();
        assertThat(gauge.value()).isOne();
        clock.advance(Warnings.LIFE);
        assertThat(gauge.value()).isZero();
        assertThat(gateway.get("/actuator/ring").body()).doesNotContain("retry-replaced-session");
    }

    @Test
    void aFirstRequestRetriesElsewhereAndItsPinFollows() {
        gateway.serve("first", a.instance("weight", "1e9"), b.instance());
        a.failOnce(500);
        User user = new User("u");

        assertThat(List.of(user.visit(gateway, "/first"), user.visit(gateway, "/first")))
                .containsOnly("B");
        assertThat(lost()).isZero();
    }

    @Test
    void aSessionWhoseInstanceIsSlowToConnectWaitsForIt() throws IOException {
        gateway.serve("dark", a.instance("ring-id", "A"));
        User user = new User("u");
        user.visit(gateway, "/dark");

        try (DarkPort dark = new DarkPort()) {
            gateway.serve("dark", TestRegistry.instance(dark.port(), "ring-id", "A", "weight", "1e9"), b.instance());
            assertThat(user.visit(gateway, "/dark")).isEqualTo("503");
            assertThat(new User("new").visit(gateway, "/dark")).isEqualTo("B");
        }
        gateway.serve("dark", a.instance("ring-id", "A"), b.instance());
        assertThat(user.visit(gateway, "/dark")).isEqualTo("A");
        assertThat(lost()).isZero();
    }

    String upload(String user) {
        // A stream of unknown length is sent in chunks.
        return Client.answer(gateway.send(gateway.request("/tls/upload", USER, user)
                .timeout(Duration.ofSeconds(30))
                .POST(BodyPublishers.ofInputStream(() -> new ByteArrayInputStream(new byte[20_000])))));
    }

    @ParameterizedTest
    @EnumSource(names = {"CLOSES", "RESETS", "SPEAKS_PLAIN_TEXT"})
    void aFailedHandshakeFailsOverWithTheWholeBody(BadTlsPort.Fault fault) throws Exception {
        try (BadTlsPort bad = new BadTlsPort(fault)) {
            gateway.serve("tls", bad.instance(), b.instance());

            assertThat(Client.keys("u", 5)).map(this::upload).containsOnly("B 20000");
            assertThat(bad.connections()).isGreaterThanOrEqualTo(5);
        }
    }

    @Test
    void aBodyThatMetARejectedCertificateArrivesWholeOrNotAtAll() throws Exception {
        try (BadTlsPort bad = new BadTlsPort(BadTlsPort.Fault.REJECTS_THE_CLIENT)) {
            gateway.serve("tls", bad.instance(), b.instance());

            assertThat(Client.inParallel(4, Client.keys("u", 120), this::upload).values())
                    .allMatch(answer -> answer.matches("B 20000|50\\d"));
            assertThat(bad.connections()).isGreaterThanOrEqualTo(120);
        }
    }

    @Test
    void aGrpcStatusCountsAsItsHttpStatus() {
        gateway.serve("grpc", a.instance("ring-id", "A"), b.instance("ring-id", "B"));
        a.addToEveryAnswer("grpc-status", "14");
        b.addToEveryAnswer("grpc-status", "5");
        logIn(gateway, "grpc");

        Inside inside = new Inside(gateway);
        assertThat(inside.state("grpc", "A")).isEqualTo(Member.State.EJECTED);
        assertThat(inside.state("grpc", "B")).isEqualTo(Member.State.ACTIVE);
    }
}
