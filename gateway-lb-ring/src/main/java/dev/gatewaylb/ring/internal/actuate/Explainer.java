package dev.gatewaylb.ring.internal.actuate;

import dev.gatewaylb.ring.internal.Printable;
import dev.gatewaylb.ring.internal.affinity.Affinity;
import dev.gatewaylb.ring.internal.affinity.Group;
import dev.gatewaylb.ring.internal.affinity.Session;
import dev.gatewaylb.ring.internal.cluster.Decider;
import dev.gatewaylb.ring.internal.cluster.Decision;
import dev.gatewaylb.ring.internal.cluster.Member;
import dev.gatewaylb.ring.internal.cluster.Members;
import dev.gatewaylb.ring.internal.cluster.Query;
import dev.gatewaylb.ring.internal.cluster.Reason;
import dev.gatewaylb.ring.internal.route.Matches;
import dev.gatewaylb.ring.internal.route.Route;
import dev.gatewaylb.ring.internal.route.RouteRegistry;
import dev.gatewaylb.ring.internal.store.Lifetime;
import dev.gatewaylb.ring.pin.Pin;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Asks the {@link Decider} what it would do with a key, and writes nothing. */
final class Explainer {

    private static final int STAND_INS = 5;

    private final SupplierQuery suppliers;
    private final RouteRegistry rings;

    Explainer(SupplierQuery suppliers, RouteRegistry rings) {
        this.suppliers = suppliers;
        this.rings = rings;
    }

    /** It may wait for Redis. {@code named} is the version that the request matches, if the operator says so. */
    Answers.Explained explain(Route route, GivenKey given, @Nullable String named) {
        Group group = route.group();
        List<String> notes = new ArrayList<>();
        Session session = given.find(route);
        if (route.ownCookie() != null && session.pin() == null) {
            notes.add(
                    given.isCookie()
                            ? "The cookie is expired, changed or of another group, so it is replaced."
                            : "This is where a client without a valid cookie goes. Give its cookie to see its pin.");
        }
        SupplierQuery.Verdict verdict = suppliers.on(group.service());
        if (verdict.note() != null) {
            notes.add(verdict.note());
        }
        if (group.holder() == Affinity.Holder.GATEWAY) {
            notes.add("The pins are this gateway's own. Another gateway may answer otherwise.");
        } else if (rings.isCutOff(group)) {
            notes.add(Formats.absentee(group)
                    + " does not answer, so this rests on the pins that this gateway has seen.");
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
        String version = named != null ? named : matchedVersion(route, given, pin, notes);
        boolean seated = route.hasSeats() && (pin != null || route.mayBegin(session));
        Query query = route.query(
                session,
                verdict.eligible(),
                null,
                route.turn(),
                version,
                seated ? route.seats().seating(route) : null);
        Decision decision =
                session.isInDoubt(!route.config().failover()) ? Decision.LAGGING : Decider.decide(members, query, now);
        Member member = decision.member();
        return new Answers.Explained(
                route.config().name(),
                group.service().id(),
                group.sticky().name(),
                member == null ? null : member.id(),
                member == null ? null : member.instance().address(),
                decision.reason().label(),
                because(decision.reason()),
                member == null ? null : member.version(),
                member == null || !route.hasSeats() ? null : route.seats().sessions(member),
                member == null ? null : Formats.maxSessions(member),
                Decider.standIns(members, query, now, STAND_INS).stream()
                        .map(Member::id)
                        .toList(),
                pin == null ? null : describe(pin, group),
                query.key() == null ? null : position(group, query.key()),
                notes);
    }

    /** Only a rule on the key's own source can be tried. A session in a version that has another is taken to match that. */
    private static @Nullable String matchedVersion(Route route, GivenKey given, @Nullable Pin pin, List<String> notes) {
        Member pinned = pin == null ? null : route.service().identities().find(pin.instance());
        String assumed = null;
        boolean untried = false;
        for (Matches.Rule rule : route.matches().rules()) {
            boolean onKey = route.config().key().alternatives().stream()
                    .anyMatch(sources -> sources.size() == 1
                            && sources.get(0)
                                    .toString()
                                    .equalsIgnoreCase(rule.source().toString()));
            if (onKey && given.key() != null && rule.values().contains(given.key())) {
                return rule.version();
            }
            untried |= !onKey;
            assumed = !onKey && pinned != null && rule.version().equalsIgnoreCase(pinned.version())
                    ? rule.version()
                    : assumed;
        }
        if (untried) {
            notes.add("split.match reads more than the key, so the request is taken to match "
                    + (assumed == null ? "no version" : Printable.of(assumed)) + ". Give 'version' to say otherwise.");
        }
        return assumed;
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
            case MATCHED -> "split.match decides the version. A pin to another would move here at the next request.";
            case FULL -> "Every instance that could take the session is at its max-sessions.";
            case REBALANCED -> "The key's turn to be rebalanced has come. The next request would move the pin here.";
            case RETRY -> "An earlier attempt failed on another instance.";
            case FILTERED -> "The application's instance suppliers leave the pinned instance out. The pin stays.";
            case LAGGING ->
                "Another gateway may know the session's pin or its instance, and this one cannot find out now.";
            case UNAVAILABLE -> "The session's instance is unavailable, and the route rejects rather than fail over.";
            case NO_INSTANCE -> "The service has no instance that could serve.";
        };
    }
}
