package dev.gatewaylb.ring.internal.actuate;

import static java.util.Objects.requireNonNull;

import dev.gatewaylb.ring.internal.affinity.Affinity;
import dev.gatewaylb.ring.internal.affinity.Group;
import dev.gatewaylb.ring.internal.affinity.Session;
import dev.gatewaylb.ring.internal.affinity.Sticky;
import dev.gatewaylb.ring.internal.cluster.Decider;
import dev.gatewaylb.ring.internal.cluster.Decision;
import dev.gatewaylb.ring.internal.cluster.Member;
import dev.gatewaylb.ring.internal.cluster.Members;
import dev.gatewaylb.ring.internal.cluster.Query;
import dev.gatewaylb.ring.internal.cluster.Reason;
import dev.gatewaylb.ring.internal.http.RequestText;
import dev.gatewaylb.ring.internal.route.Route;
import dev.gatewaylb.ring.internal.store.Lifetime;
import dev.gatewaylb.ring.internal.store.SharedPinStores;
import dev.gatewaylb.ring.pin.Pin;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Asks the {@link Decider} what it would do with a key, and writes nothing. */
final class Explainer {

    private static final int STAND_INS = 5;

    private final SupplierQuery suppliers;
    private final @Nullable SharedPinStores redis;

    Explainer(SupplierQuery suppliers, @Nullable SharedPinStores redis) {
        this.suppliers = suppliers;
        this.redis = redis;
    }

    /** It may wait for Redis. */
    Answers.Explained explain(Route route, @Nullable String givenKey, @Nullable String givenCookie) {
        check(route, givenKey, givenCookie);
        Group group = route.group();
        List<String> notes = new ArrayList<>();
        Session session = session(route, givenKey, givenCookie);
        if (route.ownCookie() != null && session.pin() == null) {
            notes.add(
                    givenCookie != null
                            ? "The cookie is expired, changed or of another group, so it is replaced."
                            : "This is where a client without a valid cookie goes. Give its cookie to see its pin.");
        }
        SupplierQuery.Verdict verdict = suppliers.on(group.service());
        if (verdict.note() != null) {
            notes.add(verdict.note());
        }
        session.refresh(group.service().now())
                .thenCompose(done -> session.find())
                .join();
        if (group.holder() == Affinity.Holder.GATEWAY) {
            notes.add("The pins are this gateway's own. Another gateway may answer otherwise.");
        } else if (group.sticky().equals(Sticky.REDIS) && redis != null && !redis.available()) {
            notes.add("Redis does not answer, so this rests on the pins that this gateway has seen.");
        }
        Pin pin = session.pin();
        if (route.config().learn() != null && pin == null) {
            notes.add(
                    group.sticky().isInId()
                            ? "This id names no instance. Give it as the client has it, whole."
                            : "No backend has issued this id, or its pin has expired.");
        }

        long now = group.service().now();
        Members members = group.service().members();
        Query query = route.query(session, verdict.eligible(), null, route.turn());
        Decision decision = Decider.decide(members, query, now);
        Member member = decision.member();
        return new Answers.Explained(
                route.config().name(),
                group.service().id(),
                group.sticky().name(),
                member == null ? null : member.id(),
                member == null ? null : member.instance().address(),
                decision.reason().label(),
                because(decision.reason()),
                Decider.standIns(members, query, now, STAND_INS).stream()
                        .map(Member::id)
                        .toList(),
                pin == null ? null : describe(pin, group),
                query.key() == null ? null : position(group, query.key()),
                notes);
    }

    private static void check(Route route, @Nullable String key, @Nullable String cookie) {
        if (cookie != null && route.ownCookie() == null) {
            throw Problem.malformed("'cookie' is for a route with sticky: cookie. Give this route a 'key'.");
        }
        if (key == null && cookie == null) {
            throw Problem.malformed("Give the session's 'key'" + (route.ownCookie() == null ? "" : " or its 'cookie'")
                    + ": in the query, a POST's body or the header " + HiddenKey.KEY_HEADER + ".");
        }
        if ((key != null && RequestText.tooLong(key)) || (cookie != null && RequestText.tooLong(cookie))) {
            throw Problem.malformed("The key is longer than " + RequestText.LONGEST_KEY + " bytes.");
        }
    }

    /** The session of a request that had these values. A cookie may come with its name, and in place of the key. */
    private static Session session(Route route, @Nullable String key, @Nullable String cookie) {
        String name = route.ownCookie();
        String value = requireNonNull(cookie != null ? cookie : key);
        if (name != null) {
            List<String> carried = List.of(value.startsWith(name + '=') ? value.substring(name.length() + 1) : value);
            Session session = route.affinity().session(route.group(), carried, cookie == null ? null : key);
            return cookie != null || session.pin() != null
                    ? session
                    : route.affinity().session(route.group(), List.of(), key);
        }
        // On a route that learns, the value is an issued id first, and a key only if the route has other sources.
        boolean learns = route.config().learn() != null;
        return route.affinity()
                .session(
                        route.group(),
                        learns ? List.of(value) : List.of(),
                        route.config().key().sources().isEmpty() ? null : key);
    }

    private static Answers.PinState describe(Pin pin, Group group) {
        if (group.sticky().isInId()) {
            // An id does not record its use, and lasts as long as the backend says.
            return new Answers.PinState(pin.instance(), Formats.timeIfEver(pin.created()), null, null);
        }
        return new Answers.PinState(
                pin.instance(),
                Formats.time(pin.created()),
                Formats.time(pin.lastUsed()),
                Formats.secondsUntil(
                        Lifetime.of(group.ttl()).expiry(pin), group.service().now()));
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
            case DRAINED -> "The pinned instance's drain is ending. The next request would move the pin here.";
            case RECALLED -> "The pinned instance's version is recalled. The next request would move the pin here.";
            case REBALANCED -> "The key's turn to be rebalanced has come. The next request would move the pin here.";
            case RETRY -> "An earlier attempt failed on another instance.";
            case FILTERED -> "The application's instance suppliers leave the pinned instance out. The pin stays.";
            case LAGGING -> "The pin names an instance that this gateway has not seen yet. The pin stays.";
            case UNAVAILABLE -> "The session's instance is unavailable, and the route rejects rather than fail over.";
            case NO_INSTANCE -> "The service has no instance that could serve.";
        };
    }
}
