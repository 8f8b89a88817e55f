package dev.gatewaylb.backends;

import static java.net.CookiePolicy.ACCEPT_ALL;
import static java.net.CookiePolicy.ACCEPT_NONE;
import static org.assertj.core.api.Assertions.assertThat;

import dev.gatewaylb.backends.TwoGateways.Streams;
import java.net.CookiePolicy;
import java.net.URI;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** Tomcat with a Spring Security form login, behind config/tomcat-session.yml and config/tomcat-jvm-route.yml. */
class FormLoginTest {

    @AutoClose
    static final SecureShop shop = new SecureShop();

    static Shopper visit(TwoGateways gateways, CookiePolicy cookies) {
        return new Shopper(gateways.address(Streams.CUT), cookies);
    }

    /** Those who waited on the login page log in at last, with the CSRF token of their first session. */
    static void finish(List<Shopper> shoppers) {
        for (Shopper shopper : shoppers) {
            if (!shopper.loggedIn()) {
                shopper.logIn();
            }
            shopper.goOn();
            shopper.logOut();
        }
    }

    @Test
    void nobodyIsLoggedOutWithSealedIds() throws Exception {
        try (Server a = shop.server("A");
                Server b = shop.server("B");
                Server c = shop.server("C");
                TwoGateways gateways = new TwoGateways(Config.read("tomcat-session.yml", "shop"), a, b, c)) {
            finish(gateways.loseNoSession(
                    List.of(),
                    List.of(
                            () -> visit(gateways, ACCEPT_ALL),
                            () -> visit(gateways, ACCEPT_ALL).logIn())));
        }
    }

    @Test
    void nobodyIsLoggedOutWithJvmRoutes() throws Exception {
        try (Server a = shop.server("A", "node1");
                Server b = shop.server("B", "node2");
                Server c = shop.server("C", "node3");
                TwoGateways gateways = new TwoGateways(Config.read("tomcat-jvm-route.yml", "shop"), a, b, c)) {
            List<Shopper> earlier = new ArrayList<>();
            for (Server tomcat : List.of(a, b)) {
                for (CookiePolicy cookies : List.of(ACCEPT_ALL, ACCEPT_NONE)) {
                    // As behind an earlier proxy: no gateway sees these sessions begin.
                    earlier.add(new Shopper(URI.create("http://" + tomcat.address()), cookies)
                            .logIn()
                            .moveTo(gateways.address(Streams.CUT)));
                }
            }
            finish(gateways.loseNoSession(
                    earlier,
                    List.of(
                            () -> visit(gateways, ACCEPT_ALL).logIn(),
                            () -> visit(gateways, ACCEPT_NONE).logIn())));
        }
    }

    @Test
    void pinsInMemoryFollowAClientWithoutCookies() throws Exception {
        try (Server a = shop.server("A");
                Server b = shop.server("B");
                Deployment deployment =
                        new Deployment(Config.read("tomcat-session.yml", "shop").sticky("memory"), List.of(a, b))) {
            List<Shopper> shoppers = Stream.generate(
                            () -> new Shopper(deployment.gateway().uri(""), ACCEPT_NONE))
                    .limit(12)
                    .toList();
            assertThat(shoppers)
                    .allSatisfy(each -> assertThat(each.link("login")).contains(";jsessionid="));
            assertThat(shoppers).extracting(Session::instance).containsOnly("A", "B");
            finish(shoppers);
        }
    }
}
