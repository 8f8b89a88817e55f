package dev.gatewaylb.ring.internal.affinity;

import dev.gatewaylb.ring.internal.route.Route;
import dev.gatewaylb.ring.pin.Pin;

/** Reaches into {@code sticky: cookie} for tests that have no HTTP. */
public final class Cookies {

    private Cookies() {}

    /** The session of a request whose cookie holds this pin. */
    public static Session carrying(Route route, String key, Pin pin) {
        CookieAffinity cookies = (CookieAffinity) route.affinity();
        return cookies
        .new CookieSession(
                route.group(), cookies.scopes.get(0), key, new CookieSeal.Opened(pin, CookieReach.LEAST, 0, true));
    }

    public static boolean keptAlive(Route route, Pin pin) {
        return CookieAffinity.keptAlive(route.group(), pin);
    }
}
