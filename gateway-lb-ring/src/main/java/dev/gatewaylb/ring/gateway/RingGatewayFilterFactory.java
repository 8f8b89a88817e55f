package dev.gatewaylb.ring.gateway;

import dev.gatewaylb.ring.RingOptions;
import dev.gatewaylb.ring.internal.stack.webflux.RingPlaceholder;
import java.util.HashMap;
import java.util.LinkedHashMap;
import org.springframework.cloud.gateway.filter.GatewayFilter;
import org.springframework.cloud.gateway.filter.factory.AbstractGatewayFilterFactory;

/** The {@code Ring} filter: by that name in YAML, and by {@link #ring} in Java. */
public final class RingGatewayFilterFactory extends AbstractGatewayFilterFactory<RingGatewayFilterFactory.Config> {

    /** Made by the auto-configuration. */
    public RingGatewayFilterFactory() {
        super(Config.class);
    }

    /** The filter for a Java route: {@code f.filter(ring(RingOptions.key("header:X-User-Id")))}. */
    public static GatewayFilter ring(RingOptions options) {
        return new RingPlaceholder(options.arguments(), true);
    }

    @Override
    public GatewayFilter apply(Config config) {
        return new RingPlaceholder(new HashMap<>(config), false);
    }

    /** A map, because binding to a bean would drop misspelt arguments and all but the first of a shortcut's. */
    public static final class Config extends LinkedHashMap<String, String> {

        private static final long serialVersionUID = 1;
    }
}
