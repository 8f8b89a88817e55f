package dev.gatewaylb.backends;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.gatewaylb.testing.Client;
import dev.gatewaylb.testing.TestClock;
import jakarta.servlet.http.Cookie;
import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.net.HttpCookie;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** Tomcat's own {@code HttpSession}, behind config/tomcat-session.yml with its pins in memory. */
class TomcatSessionTest {

    static final String COOKIE = "JSESSIONID";

    /** Answers with its name, or with 401 where a request needs a session that this Tomcat lacks. */
    static final class Shop extends HttpServlet {
        private final String name;

        Shop(String name) {
            this.name = name;
        }

        @Override
        protected void doGet(HttpServletRequest request, HttpServletResponse response) throws IOException {
            String page = request.getPathInfo();
            if (request.getSession(page.equals("/enter")) == null) {
                response.setStatus(HttpServletResponse.SC_UNAUTHORIZED);
                return;
            }
            if (page.equals("/login")) {
                // Against session fixation, as Spring Security does.
                request.changeSessionId();
            } else if (page.equals("/logout")) {
                request.getSession().invalidate();
                Cookie deleted = new Cookie(COOKIE, "");
                deleted.setPath("/");
                deleted.setMaxAge(0);
                response.addCookie(deleted);
            }
            response.getWriter().write(name);
        }
    }

    static final class Browser {
        String id = "";
        final String home = open("enter");

        String open(String page) {
            HttpResponse<String> response = deployment.gateway().get("/shop/" + page, "Cookie", COOKIE + '=' + id);
            response.headers()
                    .firstValue("Set-Cookie")
                    .ifPresent(line -> id = HttpCookie.parse(line).get(0).getValue());
            return Client.answer(response);
        }
    }

    @AutoClose
    static final Server a = new Server("/shop/*", new Shop("A"));

    @AutoClose
    static final Server b = new Server("/shop/*", new Shop("B"));

    @AutoClose
    static final Server c = new Server("/shop/*", new Shop("C"));

    static final TestClock clock = new TestClock();

    @AutoClose
    static final Deployment deployment = new Deployment(
            Config.read("tomcat-session.yml", "shop").sticky("memory"), List.of(a), builder -> builder.clock(clock));

    static List<Browser> browsers() {
        return Stream.generate(Browser::new).limit(30).toList();
    }

    static void allStayHome(List<Browser> browsers, String page) {
        assertThat(browsers).allSatisfy(each -> assertThat(each.open(page)).isEqualTo(each.home));
    }

    static void pinsAfter(Duration time, int pins) {
        clock.advance(time);
        await().atMost(Deployment.PATIENCE)
                .untilAsserted(() -> assertThat(deployment.pins()).isEqualTo(pins));
    }

    @Test
    void sessionsLastThroughScaleOutLoginAndDraining() {
        deployment.serve(a, b);
        List<Browser> early = browsers();
        assertThat(early).extracting(each -> each.home).containsOnly("A", "B");

        deployment.serve(a, b, c);
        allStayHome(early, "cart");
        assertThat(browsers()).extracting(each -> each.home).containsOnly("A", "B", "C");

        deployment.drain(List.of(a), b, c);
        List<String> idsBeforeLogin = early.stream().map(each -> each.id).toList();
        allStayHome(early, "login");
        assertThat(early).extracting(each -> each.id).doesNotContainAnyElementsOf(idsBeforeLogin);
        allStayHome(early, "cart");
        List<Browser> late = browsers();
        assertThat(late).extracting(each -> each.home).containsOnly("B", "C");

        deployment.serve(b, c);
        allStayHome(late, "cart");
    }

    @Test
    void aSessionHasOnePinFromItsStartToItsLogout() {
        deployment.serve(a, b);
        pinsAfter(Duration.ofHours(1), 0);
        List<Browser> browsers = browsers();
        assertThat(deployment.pins()).isEqualTo(browsers.size());

        allStayHome(browsers, "login");
        // The replaced ids keep their pins for a minute.
        pinsAfter(Duration.ofMinutes(1), browsers.size());

        String ended = browsers.get(0).id;
        allStayHome(browsers, "logout");
        browsers.get(0).id = ended;
        assertThat(browsers.get(0).open("cart")).isEqualTo("401");
        assertThat(deployment.pins()).isZero();
    }

    @Test
    void withoutTheRingTheNextRequestFindsNoSession() {
        deployment.serveWithoutRing(a, b);
        Browser browser = new Browser();
        assertThat(browser.home).isIn("A", "B");
        assertThat(browser.open("cart")).isEqualTo("401");
    }
}
