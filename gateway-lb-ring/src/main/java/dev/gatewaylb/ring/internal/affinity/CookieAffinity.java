package dev.gatewaylb.ring.internal.affinity;

import static java.util.Objects.requireNonNullElse;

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
import dev.gatewaylb.ring.internal.http.SharedCaches;
import dev.gatewaylb.ring.internal.store.PinTable;
import dev.gatewaylb.ring.pin.Digest;
import dev.gatewaylb.ring.pin.Pin;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.HexFormat;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;

/** {@code sticky: cookie}: the client carries its pin in a sealed cookie, one for each group. */
public final class CookieAffinity implements Affinity {

    /** A cookie is renewed at a sixteenth of the ttl and honoured for an eighth past it; the rest is for clock skew. */
    private static final int RENEW_AT = 16;

    private static final int GRACE = 8;

    private static final Duration FAST_CLOCK = Duration.ofMinutes(15);

    /** One group's cookie. */
    static final class Scope {
        final byte[] bytes;
        final String text;
        final KeySource cookie;

        Scope(Context route, String group) {
            this.bytes = scope(route.service(), group);
            this.text = new String(bytes, StandardCharsets.UTF_8);
            this.cookie =
                    new KeySource(KeySource.Kind.COOKIE, name(route.cookies().name(), bytes));
        }
    }

    private final Context route;
    private final CookieSeal seal;

    /**
     * One for each of the route's groups. A new session gets the first cookie, and an older session keeps the one that
     * it has.
     */
    final List<Scope> scopes;

    private final Symptom notReturned;
    private final Symptom crossSite;

    CookieAffinity(Context route) {
        route.refuseLearn(Sticky.COOKIE);
        this.route = route;
        this.seal = route.requireSecret(Sticky.COOKIE);
        this.scopes =
                route.groups().stream().map(group -> new Scope(route, group)).toList();
        String name = carrier().name();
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
                        + " If sessions make such requests, leave gateway.ring.cookie.same-site out, or set it to None.");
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
    public PinTable openStore(String group) {
        return new PinTable(route.replica(), null);
    }

    @Override
    public KeySource carrier() {
        return scopes.get(0).cookie;
    }

    @Override
    public Session session(List<Group> groups, Function<KeySource, List<String>> carried, @Nullable String key) {
        Group group = groups.get(0);
        long now = group.service().now();
        for (Scope scope : scopes) {
            CookieSeal.Opened newest = null;
            for (String value : carried.apply(scope.cookie)) {
                CookieSeal.Opened opened =
                        seal.openedCookies.open(scope.text, value, now, text -> seal.open(text, scope.bytes));
                if (opened != null
                        && isLive(group, opened, now)
                        && (newest == null
                                || opened.pin().lastUsed() > newest.pin().lastUsed())) {
                    newest = opened;
                }
            }
            if (newest != null) {
                return new CookieSession(group, scope, key, newest);
            }
        }
        return new CookieSession(group, scopes.get(0), key, null);
    }

    private boolean isLive(Group group, CookieSeal.Opened cookie, long now) {
        Pin pin = cookie.pin();
        long ttl = route.ttl().toMillis();
        long overdue = now - pin.lastUsed() - ttl - ttl / GRACE;
        if (overdue <= 0 || keptAlive(group, pin)) {
            return true;
        }
        // The backend's cookie may last longer, or this gateway's clock be fast. Only a drain needs a cookie to expire
        // on time.
        Member member = group.service().members().find(pin.instance(), now);
        return (now < cookie.reach().until() || overdue <= FAST_CLOCK.toMillis())
                && member != null
                && member.listed()
                && !member.draining();
    }

    static boolean keptAlive(Group group, Pin pin) {
        return group.openedStore().cached(Digest.of(Query.keyOf(pin))) != null;
    }

    final class CookieSession extends Session {

        private final Scope scope;
        private final CookieSeal.@Nullable Opened carried;
        private final long tag;

        /** The moves that its instance had seen when the request was sent. */
        private int movesBefore;

        private boolean released;

        CookieSession(Group group, Scope scope, @Nullable String key, CookieSeal.@Nullable Opened carried) {
            super(group, key, carried == null ? null : carried.pin());
            this.scope = scope;
            this.carried = carried;
            if (carried != null) {
                this.tag = carried.tag() != 0 ? carried.tag() : SeenSessions.hash(Query.keyOf(carried.pin()));
            } else {
                this.tag = key != null
                        ? SeenSessions.hash(key)
                        : ThreadLocalRandom.current().nextLong();
            }
        }

        @Override
        public boolean claims() {
            return true;
        }

        @Override
        public CompletableFuture<Boolean> pinTo(String instance) {
            if (key == null && pin != null) {
                // Parallel requests of the session each make their own cookie. With the same key they choose the same
                // stand-in.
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
                group.saw(member, tag, now);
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
            CookieReach before = carried == null ? CookieReach.LEAST : carried.reach();
            String name = scope.cookie.name();
            if (released) {
                // The cookie may have been set before it was widened too, and a browser keeps the two apart.
                Stream.of(before, CookieReach.LEAST)
                        .map(each ->
                                each.fill(route.cookies(), request, now).deletion(name, Forwarding.isSecure(request)))
                        .distinct()
                        .forEach(line -> response.add(HttpHeaders.SET_COOKIE, line));
                SharedCaches.forbid(response);
                return DONE;
            }
            CookieReach reach = before.following(request, response, now);
            if (carried != null) {
                notReturned.good();
            } else if (isWithheld(request, reach)) {
                boolean hasCookies = !request.originalCookies().isEmpty();
                if (route.cookies().sameSite() != null
                        && status < 400
                        && (hasCookies || !request.method().equals("GET"))) {
                    crossSite.certain();
                }
                // The browser withheld the cookie, and may still have it, so do not replace it. The exception is a
                // backend that has just begun a new session.
                if (hasCookies || status >= 400 || response.getFirst(HttpHeaders.SET_COOKIE) == null) {
                    return DONE;
                }
            } else if (!request.originalCookies().isEmpty()) {
                notReturned.bad();
            }
            if (pin != null
                    && !(isFresh(pin, now) && reach.equals(before))
                    && !mayBeOvertaken(decision, now)
                    && !isDeleted(response)) {
                String value = seal.seal(new Pin(pin.instance(), pin.created(), now), reach, tag, scope.bytes);
                response.add(
                        HttpHeaders.SET_COOKIE,
                        reach.fill(route.cookies(), request, now).header(name, value, Forwarding.isSecure(request)));
                SharedCaches.forbid(response);
            }
            return DONE;
        }

        private boolean isWithheld(RequestView request, CookieReach reach) {
            CookieSettings.SameSite sameSite =
                    requireNonNullElse(route.cookies().sameSite(), reach.sameSite());
            return sameSite != CookieSettings.SameSite.NONE
                    && CrossSite.withholds(request, sameSite == CookieSettings.SameSite.STRICT);
        }

        /** Whether the response deletes the cookie, as a logout may. */
        private boolean isDeleted(HttpHeaders response) {
            return IssuedId.DELETED.equals(
                            IssuedId.in(response, scope.cookie, group.service().now()))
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
            Duration life =
                    maxAge == null || maxAge.isZero() || maxAge.compareTo(route.ttl()) > 0 ? route.ttl() : maxAge;
            return carried != null
                    && carried.current()
                    && carried.pin().equals(latest)
                    && now - latest.lastUsed() < life.toMillis() / RENEW_AT;
        }
    }
}
