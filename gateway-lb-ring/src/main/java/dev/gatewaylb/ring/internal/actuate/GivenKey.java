package dev.gatewaylb.ring.internal.actuate;

import static java.util.Objects.requireNonNull;

import dev.gatewaylb.ring.internal.Printable;
import dev.gatewaylb.ring.internal.affinity.Affinity;
import dev.gatewaylb.ring.internal.affinity.Session;
import dev.gatewaylb.ring.internal.http.CarriedValues;
import dev.gatewaylb.ring.internal.http.KeySource;
import dev.gatewaylb.ring.internal.http.RequestText;
import dev.gatewaylb.ring.internal.http.RequestView;
import dev.gatewaylb.ring.internal.route.KeyExpression;
import dev.gatewaylb.ring.internal.route.Route;
import java.net.URI;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;

/**
 * A session as an operator names it: by its key, its id or its cookie, or by a whole {@code Cookie} header with one of them.
 *
 * @param carried what a request would have in the route's {@link Affinity#carrier() carrier}
 * @param isCookie whether it is known to be meant as the gateway's own cookie
 */
record GivenKey(List<String> carried, @Nullable String key, boolean isCookie) {
    private static final Pattern HEADER_NAME = Pattern.compile("(?i)^cookie:\\s*");
    private static final Pattern SEVERAL_COOKIES = Pattern.compile("^[^\\s=;]+=[^;]*;\\s*[^\\s=;]+=");

    static GivenKey of(Route route, @Nullable String key, @Nullable String cookie) {
        List<String> names = Stream.concat(
                        Stream.ofNullable(route.affinity().carrier()), route.config().key().sources().stream())
                .filter(source -> source.kind() == KeySource.Kind.COOKIE)
                .map(KeySource::name)
                .toList();
        check(route, names, key, cookie);
        String value = requireNonNull(cookie != null ? cookie : key);
        GivenKey found = inHeader(route, value, cookie == null ? null : key);
        if (found != null) {
            return found;
        }
        if (HEADER_NAME.matcher(value).find()
                || (!names.isEmpty() && SEVERAL_COOKIES.matcher(value).find())) {
            throw Problem.malformed("That is a Cookie header, but "
                    + (names.isEmpty()
                            ? "this route reads no cookie."
                            : "the session is not in it. The cookies that this route reads are " + Printable.list(names)
                                    + ".")
                    + (route.config().sources().isEmpty()
                            ? ""
                            : " Its key is " + Printable.of(route.config().sources()) + "."));
        }
        if (route.ownCookie() != null) {
            return new GivenKey(List.of(value), key, cookie != null);
        }
        // On a route that learns, the value is an issued id first, and a key only if the route has other sources.
        return new GivenKey(
                route.config().learn() != null ? List.of(value) : List.of(),
                route.config().key().sources().isEmpty() ? null : key != null ? key : value,
                false);
    }

    private static void check(Route route, List<String> names, @Nullable String key, @Nullable String cookie) {
        if (cookie != null && names.isEmpty()) {
            throw Problem.malformed(
                    "'cookie' is for a route that reads one, as with sticky: cookie. Give this route a 'key'.");
        }
        if (key == null && cookie == null) {
            throw Problem.malformed("Give the session's 'key'" + (route.ownCookie() == null ? "" : " or its 'cookie'")
                    + ": in the query, the body or the header " + HiddenKey.KEY_HEADER + ".");
        }
        if ((key != null && RequestText.tooLong(key)) || (cookie != null && RequestText.tooLong(cookie))) {
            throw Problem.malformed("The key is longer than " + RequestText.LONGEST_KEY + " bytes.");
        }
    }

    /** Reads the text as a request's only header. Null if the route finds nothing there. */
    private static @Nullable GivenKey inHeader(Route route, String text, @Nullable String otherKey) {
        HttpHeaders headers = new HttpHeaders();
        headers.set(HttpHeaders.COOKIE, HEADER_NAME.matcher(text).replaceFirst(""));
        RequestView request = new CookiesOnly(headers);
        KeySource carrier = route.affinity().carrier();
        List<String> carried = new ArrayList<>();
        if (carrier != null && carrier.kind() == KeySource.Kind.COOKIE) {
            // The session asks for each cookie that it may be in.
            route.session(
                    place -> {
                        carried.addAll(CarriedValues.in(request, place));
                        return List.of();
                    },
                    null);
        }
        KeyExpression byCookies = new KeyExpression(route.config().key().alternatives().stream()
                .filter(sources -> sources.stream().allMatch(source -> source.kind() == KeySource.Kind.COOKIE))
                .toList());
        String key = byCookies.read(request, route.service().settings().nginx());
        return carried.isEmpty() && key == null
                ? null
                : new GivenKey(carried, otherKey != null ? otherKey : key, !carried.isEmpty());
    }

    /** The session of a request that had these values, with its pin. It may wait for a store, and changes nothing. */
    Session find(Route route) {
        Session session = route.session(place -> carried, key);
        if (route.ownCookie() != null && !isCookie && session.pin() != null && carried.contains(key)) {
            // The value was a cookie after all, and so is no key.
            session = route.session(place -> carried, null);
        }
        session.find(Session.Search.WITHOUT_A_TRACE, route.service().now()).join();
        return session;
    }

    private record CookiesOnly(HttpHeaders headers) implements RequestView {
        @Override
        public String method() {
            return "GET";
        }

        @Override
        public URI uri() {
            return URI.create("/");
        }

        @Override
        public String originalPath() {
            return "/";
        }
    }
}
