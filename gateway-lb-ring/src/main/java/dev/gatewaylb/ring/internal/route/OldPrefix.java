package dev.gatewaylb.ring.internal.route;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.springframework.boot.context.properties.bind.Bindable;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.context.properties.bind.handler.IgnoreErrorsBindHandler;
import org.springframework.boot.context.properties.source.ConfigurationPropertySources;
import org.springframework.core.env.Environment;

/** Says so if a {@code Ring} stands under a prefix that this version of the gateway no longer reads. */
public final class OldPrefix {

    private static final Log LOG = LogFactory.getLog(OldPrefix.class);

    private OldPrefix() {}

    /** A version that still reads the old prefix copies its properties to the new one. */
    public static void warnOf(String old, String current, Environment environment) {
        Binder binder = new Binder(ConfigurationPropertySources.get(environment));
        for (String list : List.of("routes", "routes-map", "default-filters")) {
            Map<String, String> read = valuesOf(binder, current + list);
            boolean ignored = valuesOf(binder, old + list).entrySet().stream()
                    .anyMatch(each -> each.getValue().matches("(?s)Ring(=.*)?")
                            && !each.getValue().equals(read.get(each.getKey())));
            if (ignored) {
                LOG.warn("Ring under " + old + list
                        + " does not apply, because the gateway does not read that property. Move it to " + current
                        + list + '.');
            }
        }
    }

    private static Map<String, String> valuesOf(Binder binder, String name) {
        Map<String, String> values = new HashMap<>();
        binder.bind(name, Bindable.mapOf(String.class, String.class), new IgnoreErrorsBindHandler())
                .ifBound(values::putAll);
        return values;
    }
}
