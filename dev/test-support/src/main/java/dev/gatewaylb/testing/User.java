package dev.gatewaylb.testing;

import java.io.UncheckedIOException;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.net.http.HttpTimeoutException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** A browser with a user id, which keeps the cookies that it is given. */
public final class User {

    private final String id;
    private final Map<String, String> cookies = new ConcurrentHashMap<>();

    public User(String id) {
        this.id = id;
    }

    public static List<User> many(String prefix, int count) {
        return Client.keys(prefix, count).stream().map(User::new).toList();
    }

    /** Its headers, as names and values in turn. */
    public String[] headers() {
        return cookies.isEmpty()
                ? new String[] {Client.USER, id}
                : new String[] {Client.USER, id, "Cookie", String.join("; ", cookies.values())};
    }

    /** The answer's body, or its status if that is not 200. */
    public String visit(Client gateway, String path) {
        return visit(gateway, gateway.request(path, headers()));
    }

    /** The same, or {@code gave up} after this long. */
    public String visit(Client gateway, String path, Duration patience) {
        try {
            return visit(gateway, gateway.request(path, headers()).timeout(patience));
        } catch (UncheckedIOException e) {
            if (e.getCause() instanceof HttpTimeoutException) {
                return "gave up";
            }
            throw e;
        }
    }

    private String visit(Client gateway, HttpRequest.Builder request) {
        HttpResponse<String> response = gateway.send(request);
        keepCookies(response);
        return Client.answer(response);
    }

    public void keepCookies(HttpResponse<String> response) {
        for (String line : response.headers().allValues("Set-Cookie")) {
            String pair = line.split(";", 2)[0];
            cookies.compute(pair.split("=", 2)[0], (name, old) -> line.contains("Max-Age=0") ? null : pair);
        }
    }
}
