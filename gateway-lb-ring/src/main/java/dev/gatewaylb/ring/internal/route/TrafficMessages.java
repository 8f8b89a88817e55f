package dev.gatewaylb.ring.internal.route;

import dev.gatewaylb.ring.internal.Printable;
import java.util.Locale;

/** What {@link TrafficCheck} says. It is made from a route's configuration alone, so no client's text can get into it. */
final class TrafficMessages {

    private TrafficMessages() {}

    static String keyIssued(RouteConfig route) {
        return on(route)
                + "the backends issue its key, and sticky: none cannot pin that to its issuer. A client's next request is"
                + " placed by the new value, often on another instance. Leave sticky out: "
                + ring("key: \"" + route.key() + '"');
    }

    static String keyMissing(RouteConfig route) {
        if (route.learn() != null) {
            String name = route.learn().kind().name().toLowerCase(Locale.ROOT)
                    + (route.learn().waits() ? ":POINTER" : ":NAME");
            return on(route) + "no request has had an id in " + route.learn()
                    + ", so none is sticky. Give the name that"
                    + " the backends use: " + ring("learn: \"" + name + "\", sticky: " + route.sticky())
                    + ". If they issue no id, use sticky: cookie.";
        }
        return on(route) + "most requests have no " + route.key() + ", so they are spread over the instances. Check the"
                + " name, and that Ring stands after any filter that adds it. To pin browsers that have no key, set"
                + " gateway.ring.secrets and use: " + ring("key: \"" + route.key() + "\", sticky: cookie");
    }

    static String oneAddress(RouteConfig route) {
        return on(route) + "most requests come from an address that many clients share, so the key ip sends them all to"
                + " one instance. If that is a proxy's, trust it: spring.cloud.gateway.server.webflux.trusted-proxies:"
                + " '10\\.0\\.0\\.\\d+', with webmvc for webflux in the servlet gateway. Then restart the gateway: a refresh does not apply it."
                + " If the proxy does not pass on the client's address, use another key or sticky: cookie.";
    }

    private static String on(RouteConfig route) {
        return "On route '" + Printable.of(route.name()) + "', ";
    }

    private static String ring(String arguments) {
        return "filters: [ { name: Ring, args: { " + arguments + " } } ]";
    }
}
