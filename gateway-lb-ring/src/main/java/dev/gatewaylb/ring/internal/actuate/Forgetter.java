package dev.gatewaylb.ring.internal.actuate;

import dev.gatewaylb.ring.internal.affinity.Affinity;
import dev.gatewaylb.ring.internal.affinity.Group;
import dev.gatewaylb.ring.internal.affinity.Session;
import dev.gatewaylb.ring.internal.route.Route;
import dev.gatewaylb.ring.internal.route.RouteRegistry;
import dev.gatewaylb.ring.pin.Pin;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/** Forgets one key's pin, so that its next request is placed as a new session's. */
final class Forgetter {
    private static final Duration TIMEOUT = Duration.ofSeconds(5);

    private final RouteRegistry rings;

    Forgetter(RouteRegistry rings) {
        this.rings = rings;
    }

    /** It may wait for the store. */
    Answers.Forgotten forget(Route route, GivenKey given) {
        Group group = route.group();
        if (group.store() == null) {
            throw Problem.malformed("Under sticky: " + group.sticky()
                    + (group.holder() == Affinity.Holder.CLIENT ? " the client carries its pin" : " nothing is pinned")
                    + ", so the gateway has none to forget.");
        }
        Session session = given.find(route);
        Pin pin = session.pin();
        // Also without a pin: a store that does not answer may have one.
        session.forget(TIMEOUT).join();
        List<String> notes = new ArrayList<>();
        if (group.holder() == Affinity.Holder.GATEWAY) {
            notes.add("The pins are this gateway's own. Another gateway may still have one.");
        } else if (rings.isCutOff(group)) {
            notes.add(Formats.absentee(group) + " does not answer. Other gateways keep the pin until it does.");
        }
        return new Answers.Forgotten(
                route.config().name(), group.service().id(), pin != null, pin == null ? null : pin.instance(), notes);
    }
}
