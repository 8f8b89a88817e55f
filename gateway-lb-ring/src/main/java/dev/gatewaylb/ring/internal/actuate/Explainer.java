package dev.gatewaylb.ring.internal.actuate;

import dev.gatewaylb.ring.internal.cluster.Explanation;
import dev.gatewaylb.ring.internal.cluster.Group;
import dev.gatewaylb.ring.internal.cluster.Member;
import dev.gatewaylb.ring.internal.cluster.Reason;
import dev.gatewaylb.ring.internal.cluster.Sticky;
import dev.gatewaylb.ring.internal.cluster.Visit;
import dev.gatewaylb.ring.internal.route.BoundRoute;
import dev.gatewaylb.ring.internal.route.PinCookie;
import dev.gatewaylb.ring.internal.route.RequestText;
import dev.gatewaylb.ring.internal.store.Lifetime;
import dev.gatewaylb.ring.internal.store.SharedPinStores;
import dev.gatewaylb.ring.pin.Pin;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Runs a route's real decision for a key, as a visit that writes nothing. */
final class Explainer {

    private static final int STAND_INS = 5;

    private final Suppliers suppliers;
    private final @Nullable SharedPinStores redis;
    private final InstantSource clock;

    Explainer(Suppliers suppliers, @Nullable SharedPinStores redis, InstantSource clock) {
        this.suppliers = suppliers;
        this.redis = redis;
        this.clock = clock;
    }

    /** It may wait for Redis. */
    Answers.Explained explain(BoundRoute route, @Nullable String givenKey, @Nullable String givenCookie) {
        check(route, givenKey, givenCookie);
        Group group = route.route().group();
        List<String> notes = new ArrayList<>();
        String key = givenKey;
        Pin carried = pinIn(route, givenCookie != null ? givenCookie : key);
        if (givenCookie == null && carried != null) {
            key = null;
        } else if (route.cookie() != null && carried == null) {
            notes.add(
                    givenCookie != null
                            ? "The cookie is expired, changed or of another group, so it is replaced."
                            : "This is where a client without a valid cookie goes. Give its cookie to see its pin.");
        }
        Suppliers.Verdict verdict = suppliers.on(group.service());
        if (verdict.note() != null) {
            notes.add(verdict.note());
        }
        Explanation found = visit(route, key, carried)
                .explain(verdict.eligible(), STAND_INS)
                .join();
        if (group.sticky() == Sticky.MEMORY) {
            notes.add("The pins are this gateway's own. Another gateway may answer otherwise.");
        } else if (group.sticky() == Sticky.REDIS && redis != null && !redis.available()) {
            notes.add("Redis does not answer, so this rests on the pins that this gateway has seen.");
        }
        if (route.arguments().learn() != null && found.pin() == null) {
            notes.add("No backend has issued this id, or its pin has expired.");
        }
        Member member = found.decision().member();
        Reason reason = found.decision().reason();
        return new Answers.Explained(
                route.route().spec().name(),
                group.service().id(),
                Formats.label(group.sticky()),
                member == null ? null : member.id(),
                member == null ? null : member.instance().address(),
                reason.label(),
                because(reason),
                found.next().stream().map(Member::id).toList(),
                found.pin() == null ? null : describe(found.pin(), group),
                key == null ? null : position(group, key),
                notes);
    }

    private static void check(BoundRoute route, @Nullable String key, @Nullable String cookie) {
        if (cookie != null && route.cookie() == null) {
            throw Problem.malformed("'cookie' is for a route with sticky: cookie. Give this route a 'key'.");
        }
        if (key == null && cookie == null) {
            throw Problem.malformed("Give the session's 'key'" + (route.cookie() == null ? "" : " or its 'cookie'")
                    + ": in the query, a POST's body or the header " + HiddenKey.KEY_HEADER + ".");
        }
        if ((key != null && RequestText.tooLong(key)) || (cookie != null && RequestText.tooLong(cookie))) {
            throw Problem.malformed("The key is longer than " + RequestText.LONGEST_KEY + " bytes.");
        }
    }

    /** Takes the cookie's value, with or without its name. */
    private @Nullable Pin pinIn(BoundRoute route, @Nullable String text) {
        PinCookie cookie = route.cookie();
        if (cookie == null || text == null) {
            return null;
        }
        String named = cookie.name() + '=';
        return cookie.pinIn(text.startsWith(named) ? text.substring(named.length()) : text, clock.millis());
    }

    /** On a route that learns, the value is an issued id first, and a key only if the route has other sources. */
    private static Visit visit(BoundRoute route, @Nullable String key, @Nullable Pin carried) {
        boolean learns = route.arguments().learn() != null;
        boolean idOnly = learns && route.arguments().key().sources().isEmpty();
        return route.route().visit(idOnly ? null : key, learns ? key : null, carried);
    }

    private Answers.PinState describe(Pin pin, Group group) {
        return new Answers.PinState(
                pin.instance(),
                Formats.time(pin.created()),
                Formats.time(pin.lastUsed()),
                Formats.secondsUntil(Lifetime.of(group.ttl()).expiry(pin), clock.millis()));
    }

    /** From 0 to 1 around the circle. Ten bits are enough to draw it, and too few to know a key by. */
    private static double position(Group group, String key) {
        return (double) (group.service().members().placement().position(key) >>> 54) / 1024;
    }

    private static String because(Reason reason) {
        return switch (reason) {
            case PINNED -> "The session's pin names this instance.";
            case NEW -> "The session has no pin. Its next request would pin it here.";
            case RING -> "The ring places the key here, and nothing is pinned.";
            case SPREAD -> "There is no key, so instances take turns.";
            case SPILLED -> "The key's owner is over its load bound just now.";
            case GONE -> "The pinned instance left the registry. The next request would move the pin here.";
            case EJECTED -> "The pinned instance is ejected or unhealthy. The next request would move the pin here.";
            case REFUSED -> "The session's instance refused the connection.";
            case RETRY -> "An earlier attempt failed on another instance.";
            case FILTERED -> "The application's instance suppliers leave the pinned instance out. The pin stays.";
            case LAGGING -> "The pin names an instance that this gateway has not seen yet. The pin stays.";
            case UNAVAILABLE -> "The session's instance is unavailable, and the route rejects rather than fail over.";
            case NO_INSTANCE -> "The service has no instance that could serve.";
        };
    }
}
