package dev.gatewaylb.backends;

import static dev.gatewaylb.backends.Deployment.PATIENCE;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.CookieManager;
import java.net.CookiePolicy;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandlers;
import java.util.Map;
import java.util.UUID;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** A visitor of {@link SecureShop}, on the JDK's client. It follows redirects, and the links of its last page. */
final class Shopper implements Session {

    private static final Pattern FIELD = Pattern.compile("<p id=\"(\\w+)\">(.*?)</p>");

    private final String user = UUID.randomUUID().toString();
    private final HttpClient http;
    private final String instance;
    private URI site;
    private Map<String, String> page;

    /** Asks for the cart, and is sent to the login page. */
    Shopper(URI site, CookiePolicy cookies) {
        this.site = site;
        this.http = HttpClient.newBuilder()
                .version(HttpClient.Version.HTTP_1_1)
                .followRedirects(HttpClient.Redirect.NORMAL)
                .cookieHandler(new CookieManager(null, cookies))
                .build();
        this.page = send(HttpRequest.newBuilder(site.resolve("/shop/cart")));
        this.instance = page.get("instance");
        assertThat(page).containsEntry("user", "nobody");
    }

    Shopper logIn() {
        String before = page.get("session");
        page = post("login", "&username=" + user + "&password=" + SecureShop.PASSWORD);
        assertThat(page)
                .containsEntry("instance", instance)
                .containsEntry("user", user)
                .doesNotContainEntry("session", before);
        return this;
    }

    boolean loggedIn() {
        return page.get("user").equals(user);
    }

    /** The same site at another port, to which the cookies go too. */
    Shopper moveTo(URI site) {
        this.site = site;
        return this;
    }

    String link(String name) {
        return page.get(name);
    }

    @Override
    public String instance() {
        return instance;
    }

    /** Adds to the cart, or before the login loads that page again. */
    @Override
    public void goOn() {
        Map<String, String> before = page;
        int items = Integer.parseInt(before.get("items")) + (loggedIn() ? 1 : 0);
        page = loggedIn() ? post("cart", "") : get("login");
        assertThat(page)
                .containsEntry("instance", instance)
                .containsEntry("session", before.get("session"))
                .containsEntry("user", before.get("user"))
                .containsEntry("items", Integer.toString(items));
    }

    /** Ends on the login page, in a new session that may be on any instance. */
    void logOut() {
        String before = page.get("session");
        page = post("logout", "");
        assertThat(page).containsEntry("user", "nobody").doesNotContainEntry("session", before);
        assertThat(get("cart")).containsEntry("user", "nobody").containsEntry("session", page.get("session"));
    }

    private Map<String, String> get(String link) {
        return send(HttpRequest.newBuilder(site.resolve(link(link))));
    }

    private Map<String, String> post(String link, String fields) {
        return send(HttpRequest.newBuilder(site.resolve(link(link)))
                .header("Content-Type", "application/x-www-form-urlencoded")
                .POST(BodyPublishers.ofString("_csrf=" + page.get("csrf") + fields)));
    }

    private Map<String, String> send(HttpRequest.Builder request) {
        try {
            HttpResponse<String> response = http.send(request.timeout(PATIENCE).build(), BodyHandlers.ofString());
            assertThat(response.statusCode()).as("%s", response.request()).isEqualTo(200);
            assertThat(response.uri()).as("where redirects led").hasPort(site.getPort());
            return FIELD.matcher(response.body())
                    .results()
                    .collect(Collectors.toMap(field -> field.group(1), field -> field.group(2)));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new IllegalStateException(e);
        }
    }
}
