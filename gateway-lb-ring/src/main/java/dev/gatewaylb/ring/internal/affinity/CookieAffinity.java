package dev.gatewaylb.ring.internal.affinity;

import dev.gatewaylb.ring.internal.Sha256;
import dev.gatewaylb.ring.internal.Warnings;
import dev.gatewaylb.ring.internal.cluster.Decision;
import dev.gatewaylb.ring.internal.cluster.Member;
import dev.gatewaylb.ring.internal.cluster.Query;
import dev.gatewaylb.ring.internal.cluster.Reason;
import dev.gatewaylb.ring.internal.config.CookieSettings;
import dev.gatewaylb.ring.internal.http.CrossSite;
import dev.gatewaylb.ring.internal.http.Forwarding;
import dev.gatewaylb.ring.internal.http.IssuedId;
import dev.gatewaylb.ring.internal.http.KeySource;
import dev.gatewaylb.ring.internal.http.RequestText;
import dev.gatewaylb.ring.internal.http.RequestView;
import dev.gatewaylb.ring.internal.store.ManagedPinStore;
import dev.gatewaylb.ring.pin.Digest;
import dev.gatewaylb.ring.pin.Pin;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.HexFormat;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;

/** {@code sticky: cookie}: the client carries its pin in a sealed cookie, one for each group. */
public final class CookieAffinity implements Affinity {

    /** A cookie is renewed at a sixteenth of the ttl and honoured for an eighth past it; the rest is for clock skew. */
    private static final int RENEW_AT = 16;

    private static final int GRACE = 8;

    private static final Duration FAST_CLOCK = Duration.ofMinutes(15);

    /** Directives that let a shared cache keep a response. Quoted lists of fields may hold commas. */
    private static final Pattern SHAREABLE =
            Pattern.compile("(?i)(?<![\\w-])(public|private|s-maxage)(=(\"[^\"]*\"|[^,\\s]*))?(?![\\w-])");

    /** What CDNs read in place of {@code Cache-Control}. */
    private static final List<String> CDN_HEADERS = List.of("CDN-Cache-Control", "Surrogate-Control");

    private final Context route;
    private final CookieSeal seal;
    private final byte[] scope;
    private final String scopeName;
    private final String name;
    private final KeySource carrier;
    private final Symptom notReturned;
    private final Symptom crossSite;

    CookieAffinity(Context route) {
        route.refuseLearn(Sticky.COOKIE);
        this.route = route;
        this.seal = route.requireSecret(Sticky.COOKIE);
        this.scope = scope(route.service(), route.group());
        this.scopeName = new String(scope, StandardCharsets.UTF_8);
        this.name = name(route.cookies().name(), scope);
        this.carrier = new KeySource(KeySource.Kind.COOKIE, name);
        this.notReturned = new Symptom(
                route,
                Warnings.Code.COOKIE_NOT_RETURNED,
                "most clients that send cookies send no valid " + name
                        + ", so their sessions wander. Check that cookie-path and the path, domain and secure of"
                        + " gateway.ring.cookie fit the URLs that clients use, and that every gateway has the same secrets.");
        this.crossSite = new Symptom(
                route,
                Warnings.Code.COOKIE_NOT_RETURNED,
                "a request from another site, as in a SAML login, came without the cookie " + name
                        + ", and may have reached the wrong instance."
                        + " If sessions make such requests, set gateway.ring.cookie.same-site: None.");
    }

    static byte[] scope(String service, String group) {
        return (service + '\0' + group).getBytes(StandardCharsets.UTF_8);
    }

    static String name(String prefix, byte[] scope) {
        return prefix + '-' + HexFormat.of().formatHex(Sha256.create().digest(scope), 0, 5);
    }

    @Override
    public Holder holder() {
        return Holder.CLIENT;
    }

    /** No cookie can be renewed in the middle of a stream, so the gateway notes which pins its streams kept in use. */
    @Override
    public ManagedPinStore openStore() {
        return route.memoryStore();
    }

    @Override
    public KeySource carrier() {
        return carrier;
    }

    @Override
    public Session session(Group group, List<String> carried, @Nullable String key) {
        CookieSeal.Opened newest = null;
        long now = group.service().now();
        for (String value : carried) {
            CookieSeal.Opened opened = seal.openedCookies.open(scopeName, value, now, text -> seal.open(text, scope));
            if (opened != null
                    && isLive(group, opened.pin(), now)
                    && (newest == null || opened.pin().lastUsed() > newest.pin().lastUsed())) {
                newest = opened;
            }
        }
        return new CookieSession(group, key, newest);
    }

    private boolean isLive(Group group, Pin pin, long now) {
        long ttl = route.ttl().toMillis();
        long overdue = now - pin.lastUsed() - ttl - ttl / GRACE;
        if (overdue <= 0 || keptAlive(group, pin)) {
            return true;
        }
        // This gateway's clock may be fast. Only a drain needs a cookie to expire on time.
        Member member = group.service().members().find(pin.instance(), now);
        return overdue <= FAST_CLOCK.toMillis() && member != null && member.listed() && !member.draining();
    }

    static boolean keptAlive(Group group, Pin pin) {
        return group.openedStore().cached(Digest.of(Query.keyOf(pin))) != null;
    }

    final class CookieSession extends Session {

        private final CookieSeal.@Nullable Opened carried;

        /** The moves that its instance had seen when the request was sent. */
        private int movesBefore;

        private boolean released;

        CookieSession(Group group, @Nullable String key, CookieSeal.@Nullable Opened carried) {
            super(group, key, carried == null ? null : carried.pin());
            this.carried = carried;
        }

        @Override
        public boolean claims() {
            return true;
        }

        /** Many browsers may share one key, but not one cookie. */
        @Override
        public @Nullable Object client() {
            return carried != null ? carried.pin().created() : key;
        }

        @Override
        public CompletableFuture<Boolean> pinTo(String instance) {
            if (key == null && pin != null) {
                // Parallel requests make different pins, but must go on along the same ring walk.
                key = Query.keyOf(pin);
            }
            Member left = pin == null
                    ? null
                    : group.service()
                            .members()
                            .find(pin.instance(), group.service().now());
            if (left != null) {
                left.countMove();
            }
            return super.pinTo(instance);
        }

        @Override
        public CompletableFuture<Void> release() {
            released = true;
            return DONE;
        }

        @Override
        public void used(@Nullable Member member, boolean renews, long now) {
            if (member != null) {
                member.sawCookie(now);
                movesBefore = member.moves();
            }
        }

        @Override
        @SuppressWarnings("FutureReturnValueIgnored") // This store answers at once.
        void keepAlive() {
            Pin held = pin;
            if (held != null) {
                long now = group.service().now();
                group.openedStore().put(Digest.of(Query.keyOf(held)), held.instance(), Duration.ZERO);
                used(group.service().members().find(held.instance(), now), true, now);
            }
        }

        @Override
        public boolean needsResponse() {
            return released || pin == null || !isFresh(pin, group.service().now());
        }

        @Override
        public CompletableFuture<Void> respond(
                RequestView request, Decision decision, int status, HttpHeaders response) {
            long now = group.service().now();
            if (released) {
                response.add(HttpHeaders.SET_COOKIE, route.cookies().deletion(name, Forwarding.isSecure(request)));
                keepFromSharedCaches(response);
                return DONE;
            }
            if (carried != null) {
                notReturned.good();
            } else if (isWithheld(request)) {
                boolean hasCookies = !request.originalCookies().isEmpty();
                if (status < 400 && (hasCookies || !request.method().equals("GET"))) {
                    crossSite.certain();
                }
                // The browser may still have the real one. But if the backend has begun anew, the pin must follow.
                if (hasCookies || status >= 400 || response.getFirst(HttpHeaders.SET_COOKIE) == null) {
                    return DONE;
                }
            } else if (!request.originalCookies().isEmpty()) {
                notReturned.bad();
            }
            // Renewing a pin to an unknown instance would keep it alive for nothing.
            if (pin != null
                    && decision.reason() != Reason.LAGGING
                    && !isFresh(pin, now)
                    && !mayBeOvertaken(decision, now)
                    && !isDeleted(response)) {
                String value = seal.seal(new Pin(pin.instance(), pin.created(), now), scope);
                response.add(HttpHeaders.SET_COOKIE, route.cookies().header(name, value, Forwarding.isSecure(request)));
                keepFromSharedCaches(response);
            }
            return DONE;
        }

        private boolean isWithheld(RequestView request) {
            CookieSettings.SameSite sameSite = route.cookies().sameSite();
            return sameSite != CookieSettings.SameSite.NONE
                    && CrossSite.withholds(request, sameSite == CookieSettings.SameSite.STRICT);
        }

        /** As by a logout. */
        private boolean isDeleted(HttpHeaders response) {
            return IssuedId.DELETED.equals(
                            IssuedId.in(response, carrier, group.service().now()))
                    || RequestText.all(response, "Clear-Site-Data").stream()
                            .anyMatch(kinds -> kinds.contains("\"cookies\"") || kinds.contains("\"*\""));
        }

        /** Whether another request may have moved the session while this one waited. A renewal would undo that. */
        private boolean mayBeOvertaken(Decision decision, long now) {
            Member member = decision.member();
            return decision.reason() == Reason.PINNED
                    && carried != null
                    && carried.pin().equals(pin)
                    && member != null
                    && (member.moves() != movesBefore || member.gone(now));
        }

        /** Whether the client's own cookie says the same, and needs no renewal. */
        private boolean isFresh(Pin latest, long now) {
            Duration maxAge = route.cookies().maxAge();
            Duration life = maxAge.isZero() || maxAge.compareTo(route.ttl()) > 0 ? route.ttl() : maxAge;
            return carried != null
                    && carried.current()
                    && carried.pin().equals(latest)
                    && now - latest.lastUsed() < life.toMillis() / RENEW_AT;
        }
    }

    private static void keepFromSharedCaches(HttpHeaders response) {
        response.set(HttpHeaders.CACHE_CONTROL, privately(RequestText.all(response, HttpHeaders.CACHE_CONTROL)));
        for (String header : CDN_HEADERS) {
            if (response.getFirst(header) != null) {
                response.set(header, "no-store");
            }
        }
    }

    /** The backend's directives, less any by which a shared cache could hand this cookie to another client. */
    static String privately(List<String> cacheControl) {
        String kept = SHAREABLE.matcher(String.join(",", cacheControl)).replaceAll("");
        return Stream.concat(
                        Stream.of("private"),
                        Stream.of(kept.split(",", -1)).map(String::strip).filter(each -> !each.isEmpty()))
                .collect(Collectors.joining(", "));
    }
}
