package dev.gatewaylb.ring.gateway;

import static dev.gatewaylb.testing.TestGateway.route;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.gatewaylb.testing.Client;
import dev.gatewaylb.testing.DiagnosisContract;
import dev.gatewaylb.testing.TestGateway;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.cloud.client.DefaultServiceInstance;
import org.springframework.cloud.client.ServiceInstance;
import org.yaml.snakeyaml.Yaml;

class DiagnosisTest extends DiagnosisContract {

    private static final String LOCATOR = "spring.cloud.gateway.server.webflux.discovery.locator.";

    DiagnosisTest() {
        super(
                TestGateway.ROUTES,
                LOCATOR + "enabled=true",
                LOCATOR + "include-expression=serviceId == 'located'",
                "gateway.ring.secrets=AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8=");
    }

    @Test
    void theDiscoveryLocatorsRouteIsReportedAndTheRemedyMakesTheRouteSticky() {
        gateway.registry()
                .list(
                        "located",
                        Stream.of(a, b)
                                .<ServiceInstance>map(each -> new DefaultServiceInstance(
                                        each.name(), "located", "127.0.0.1", each.port(), false))
                                .toList());
        String own = route("located", "'Ring=header:X-User-Id'").replace("id: located", "id: cart");
        load(own);
        assertThat(backendsOfOneUser()).containsExactlyInAnyOrder("A", "B");
        assertThat(only("route-shadowed").message())
                .contains("Route 'cart'", "the discovery locator's route 'ReactiveCompositeDiscoveryClient_located'")
                .endsWith("{ id: cart, order: -1 }");

        load(own.replace("id: cart", "id: cart, order: -1"));
        assertThat(backendsOfOneUser()).hasSize(1);
        assertThat(gateway.diagnoses()).isEmpty();
    }

    private Set<String> backendsOfOneUser() {
        return Stream.generate(() -> gateway.backendOf("/located/", "u"))
                .limit(4)
                .collect(Collectors.toSet());
    }

    /** The files that no other test sends requests through. {@link TestGateway} checks the others as it closes. */
    @ParameterizedTest
    @CsvSource({
        "actuator.yml, cart, /cart/",
        "cookie.yml, shop, /shop/",
        "deploys.yml, cart, /cart/",
        "from-nginx.yml, cart, /cart/",
        "header.yml, cart, /cart/",
        "hot-keys.yml, images, /images/",
        "one-owner.yml, editor, /documents/",
        "releasing.yml, cart, /cart/",
        "rooms.yml, chat, /rooms/"
    })
    void anExampleRaisesNothing(String file, String service, String path) throws IOException {
        Map<String, Object> example = new Yaml().load(Files.readString(Path.of("../config", file)));
        Object routes = example.get("spring.cloud.gateway.server.webflux") instanceof Map<?, ?> webflux
                ? webflux.get("routes")
                : example.get("spring.cloud.gateway.server.webflux.routes");
        gateway.registry().list(service, List.of(a.instance("ring-id", "a"), b.instance("ring-id", "b")));
        load(new Yaml().dump(routes).replace("JSESSIONID", "SID").indent(2));

        List<String> users = Client.keys("user", 50);
        assertThat(Client.inParallel(8, users, user -> gateway.backendOf(path + user + "/", user))
                        .values())
                .isSubsetOf("A", "B");
        assertThat(gateway.diagnoses()).isEmpty();
    }

    @Test
    void aTestFailsIfAnExampleRaisesAWarningThatHasSinceGone() throws IOException {
        String comment = Files.readAllLines(Path.of("../config/header.yml")).get(0);
        TestGateway example = TestGateway.of(
                        comment + '\n' + TestGateway.ROUTES + cart("wide", "/**") + route("cart", "Ring=ip"))
                .start();
        example.refresh(TestGateway.ROUTES + route("cart", "Ring=ip"));
        assertThatThrownBy(example::close).hasMessageContaining("route-shadowed");
    }
}
