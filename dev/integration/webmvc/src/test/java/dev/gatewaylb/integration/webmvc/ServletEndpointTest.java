package dev.gatewaylb.integration.webmvc;

import static dev.gatewaylb.testing.TestGateway.ring;
import static dev.gatewaylb.testing.TestGateway.route;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.gatewaylb.testing.Backend;
import dev.gatewaylb.testing.Client;
import dev.gatewaylb.testing.TestGateway;
import io.micrometer.common.KeyValue;
import io.micrometer.observation.Observation;
import io.micrometer.observation.ObservationHandler;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The Actuator endpoint in a servlet application, on the gateway's port and on one of its own. */
class ServletEndpointTest {

    private static final String JSON = "application/json";
    private static final String SECRET = "c2VjcmV0LXNlY3JldC1zZWNyZXQtc2VjcmV0LTAxMjM=";
    private static final String YAML = """
            management:
              endpoints.web: { exposure.include: "ring, env", base-path: /manage }
              endpoint.env.show-values: always
            spring.cloud.loadbalancer: { zone: eu, configurations: zone-preference }
            gateway.ring.secrets: %s
            spring.cloud.gateway.server.webmvc.routes:
            """.formatted(SECRET) + route("cart", ring());

    static final class SpanTags implements ObservationHandler<Observation.Context> {
        final Set<KeyValue> seen = ConcurrentHashMap.newKeySet();

        @Override
        public boolean supportsContext(Observation.Context context) {
            return true;
        }

        @Override
        public void onStop(Observation.Context context) {
            context.getHighCardinalityKeyValues().forEach(seen::add);
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void explainsAndServesThePageAndDrainsOnlyIfGranted(boolean ownPortAndWrites) {
        SpanTags tags = new SpanTags();
        TestGateway.Builder builder = TestGateway.of(YAML).bean("spanTags", SpanTags.class, tags);
        if (ownPortAndWrites) {
            builder.properties(
                    "management.server.port=0",
                    "management.server.address=127.0.0.1",
                    "management.endpoint.ring.access=unrestricted");
        }
        try (Backend backend = new Backend("A");
                TestGateway gateway = builder.start()) {
            Client operator = new Client(
                    gateway.context().getEnvironment().getRequiredProperty("local.management.port", Integer.class));
            gateway.serve("cart", backend.instance("ring-id", "A", "zone", "eu"));
            assertThat(gateway.backendOf("/cart/", "u1")).isEqualTo("A");

            assertThat(List.of(
                            operator.get("/manage/ring/routes/cart?key=u1"),
                            operator.get("/manage/ring/routes/cart", "Ring-Key", "u1"),
                            post(operator, "/routes/cart", JSON, "{\"key\": \"u1\"}"),
                            post(operator, "/routes/cart", "application/x-www-form-urlencoded", "key=u1")))
                    .allSatisfy(answer ->
                            assertThat(answer.body()).contains("\"reason\":\"pinned\"", "suppliers were asked"));
            assertThat(post(operator, "/routes/cart", JSON, "{\"key\"").body()).contains("400", "not valid JSON");
            assertThat(operator.get("/manage/ring/services/cart?remove=A").body())
                    .contains("\"pinsBroken\":1");
            assertThat(operator.get("/manage/ring/services/nope").body()).contains("404", "Unknown service");
            assertThat(operator.get("/manage/ring/ui", "Accept", "text/html").body())
                    .startsWith("<!doctype html>");
            assertThat(operator.get("/manage/ring/ui/").headers().firstValue("Location"))
                    .hasValue("../ui");
            assertThat(operator.get("/manage/ring/ui.js")
                            .headers()
                            .firstValue("Content-Type")
                            .orElseThrow())
                    .startsWith("text/javascript");
            assertThat(operator.get("/manage/env").body())
                    .contains("zone-preference")
                    .doesNotContain(SECRET);
            assertThat(post(operator, "/services/cart", JSON, "{\"instance\": \"A\", \"drain\": true}")
                            .statusCode())
                    .isEqualTo(ownPortAndWrites ? 200 : 405);
            assertThat(post(operator, "/services/cart", JSON, "{\"instance\": \"A\", \"dedline\": \"1m\"}")
                            .body())
                    .contains("400", "Unknown field 'dedline'");
            assertThat(operator.send(operator.request("/manage/ring/routes/cart", "Ring-Key", "u1")
                                    .DELETE())
                            .statusCode())
                    .isEqualTo(ownPortAndWrites ? 200 : 405);
            assertThat(operator.get("/manage/ring/routes/cart?key=u1").body())
                    .contains(ownPortAndWrites ? "\"reason\":\"new\"" : "\"reason\":\"pinned\"");
            await().untilAsserted(() -> assertThat(tags.seen)
                    .contains(KeyValue.of("gateway.ring.instance", "A"), KeyValue.of("gateway.ring.reason", "new")));
        }
    }

    private static HttpResponse<String> post(Client client, String path, String type, String body) {
        return client.send(
                client.request("/manage/ring" + path, "Content-Type", type).POST(BodyPublishers.ofString(body)));
    }
}
