package dev.gatewaylb.ring.internal.affinity;

import dev.gatewaylb.ring.internal.Printable;
import dev.gatewaylb.ring.internal.Warnings;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Raises a warning once bad requests have outnumbered good ones by twenty, and clears it when the good have caught up. A
 * few bad ones are normal. While all is well, a request only reads it.
 */
final class Symptom {

    private static final int TELLING = 20;

    private final Affinity.Context route;
    private final Warnings.Code code;
    private final String message;
    private final AtomicInteger lead = new AtomicInteger();

    /** The message follows the route's name. */
    Symptom(Affinity.Context route, Warnings.Code code, String message) {
        this.route = route;
        this.code = code;
        this.message = "On route '" + Printable.of(route.name()) + "', " + message;
    }

    void bad() {
        if (lead.updateAndGet(before -> Math.min(before + 1, 2 * TELLING)) >= TELLING) {
            certain();
        }
    }

    void good() {
        if (lead.get() > 0 && lead.updateAndGet(before -> Math.max(before - 1, 0)) == 0) {
            route.warnings().clear(code, route.name(), message);
        }
    }

    /** For a sign that needs no repeating. */
    void certain() {
        route.warnings().raise(code, route.name(), message, message);
    }
}
