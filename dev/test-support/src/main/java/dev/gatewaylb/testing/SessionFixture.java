package dev.gatewaylb.testing;

import static com.github.tomakehurst.wiremock.client.WireMock.any;
import static com.github.tomakehurst.wiremock.client.WireMock.urlPathMatching;
import static dev.gatewaylb.testing.TestGateway.route;

import com.github.tomakehurst.wiremock.client.ResponseDefinitionBuilder;
import com.github.tomakehurst.wiremock.verification.LoggedRequest;
import java.net.http.HttpResponse;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.TestInstance;
import org.springframework.cloud.client.ServiceInstance;

/**
 * Two gateways of one stack with one secret. In its tests a session begins on A, which then drains, so only the
 * session's pin can lead back there.
 */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
abstract class SessionFixture {

    static final String SECRET = "AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8=";

    final TestClock clock = new TestClock();

    @AutoClose
    final Backend a = new Backend("A");

    @AutoClose
    final Backend b = new Backend("B");

    @AutoClose
    final TestGateway one;

    @AutoClose
    final TestGateway two;

    final String yaml;

    SessionFixture(String yaml, Class<?>... configuration) {
        this.yaml = "gateway.ring.secrets: " + SECRET + "\nmanagement.endpoints.web.exposure.include: ring\n" + yaml;
        this.one = TestGateway.of(this.yaml).sources(configuration).clock(clock).start();
        this.two = TestGateway.of(this.yaml).sources(configuration).clock(clock).start();
    }

    @BeforeEach
    void reset() {
        a.reset();
        b.reset();
    }

    void serve(String service, ServiceInstance... instances) {
        List.of(one, two).forEach(gateway -> gateway.serve(service, instances));
    }

    static void answers(Backend backend, String action, ResponseDefinitionBuilder response) {
        backend.wireMock().stubFor(any(urlPathMatching(".*/" + action)).willReturn(response));
    }

    /** What the client gets of A's response. A then drains beside B. */
    HttpResponse<String> begin(String service, ResponseDefinitionBuilder response) {
        serve(service, a.instance("ring-id", "node.a"));
        answers(a, "login", response);
        HttpResponse<String> issued = one.get("/" + service + "/login", "Accept-Encoding", "gzip");
        serve(service, a.instance("ring-id", "node.a", "ring-draining", "true"), b.instance("ring-id", "node.b"));
        return issued;
    }

    static LoggedRequest lastRequest(Backend backend) {
        return backend.wireMock().getAllServeEvents().stream()
                .map(event -> event.getRequest())
                // A probe may come at any time.
                .filter(request -> !request.getMethod().getName().equals("OPTIONS"))
                .findFirst()
                .orElseThrow();
    }

    /** The {@code name=value} of the response's first cookie. */
    static String cookie(HttpResponse<String> response) {
        return response.headers().firstValue("Set-Cookie").orElseThrow().split(";", 2)[0];
    }

    /** The warnings that stand for a route, as JSON. */
    static String warnings(TestGateway gateway, String route) {
        return Pattern.compile("\\{\"code\":\"[\\w-]+\",\"route\":\"" + route + "\"[^}]*}")
                .matcher(gateway.get("/actuator/ring").body())
                .results()
                .map(MatchResult::group)
                .collect(Collectors.joining());
    }
}
