package dev.gatewaylb.ring.internal.route;

import dev.gatewaylb.ring.internal.cluster.RouteSpec;
import dev.gatewaylb.ring.pin.Digest;
import java.util.HexFormat;
import java.util.List;

/** A route that has been checked on its own. */
public record RoutePlan(RouteSpec spec, RingArguments arguments) {

    /** The name of a route that has no id. It names cookies and Redis keys, so it is a stored format. */
    public static String madeUpName(String service, List<String> predicates) {
        return service
                + '-'
                + HexFormat.of()
                        .toHexDigits((int) Digest.of(predicates.toString()).low());
    }
}
