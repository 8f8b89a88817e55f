package dev.gatewaylb.ring.autoconfigure;

import dev.gatewaylb.ring.Printable;
import dev.gatewaylb.ring.routing.RingSettings;
import java.util.List;
import java.util.function.Supplier;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.springframework.boot.context.properties.bind.BindException;
import org.springframework.boot.context.properties.bind.BindHandler;
import org.springframework.boot.context.properties.bind.Bindable;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.context.properties.bind.UnboundConfigurationPropertiesException;
import org.springframework.boot.context.properties.bind.handler.NoUnboundElementsBindHandler;
import org.springframework.cloud.context.environment.EnvironmentChangeEvent;
import org.springframework.context.ApplicationListener;
import org.springframework.core.env.Environment;
import org.springframework.core.env.SystemEnvironmentPropertySource;

/** The settings in force. They are read again when the environment changes, and reach the routes at their refresh. */
final class LiveSettings implements Supplier<RingSettings>, ApplicationListener<EnvironmentChangeEvent> {

    private static final Log LOG = LogFactory.getLog(LiveSettings.class);

    /** The Redis adapter checks these itself. */
    private static final String REDIS = RingProperties.PREFIX + ".redis.";

    private final Environment environment;
    private volatile RingSettings settings;

    LiveSettings(Environment environment) {
        this.environment = environment;
        this.settings = read(environment);
    }

    @Override
    public RingSettings get() {
        return settings;
    }

    @Override
    public void onApplicationEvent(EnvironmentChangeEvent event) {
        try {
            RingSettings changed = read(environment);
            if (changed.shards() != settings.shards()
                    || event.getKeys().stream().anyMatch(key -> key.startsWith(REDIS))) {
                LOG.warn("A change to gateway.ring.shards or gateway.ring.redis takes effect at the next start");
            }
            settings = changed;
        } catch (IllegalArgumentException | BindException e) {
            LOG.error("The gateway.ring properties stay as they were: " + e.getMessage());
        }
    }

    private static RingSettings read(Environment environment) {
        Binder binder = Binder.get(environment);
        RingProperties properties = binder.bindOrCreate(RingProperties.PREFIX, RingProperties.class);
        refuseUnknown(binder);
        return SettingsReader.read(properties);
    }

    /** Boot's own report would print the values, and a misspelt name may hold a secret. */
    private static void refuseUnknown(Binder binder) {
        try {
            // Not environment variables: Kubernetes makes up GATEWAY_RING_PORT and more for a service of that name.
            BindHandler strict = new NoUnboundElementsBindHandler(
                    BindHandler.DEFAULT,
                    source -> !(source.getUnderlyingSource() instanceof SystemEnvironmentPropertySource));
            binder.bindOrCreate(RingProperties.PREFIX, Bindable.of(RingProperties.class), strict);
        } catch (BindException e) {
            if (!(e.getCause() instanceof UnboundConfigurationPropertiesException unbound)) {
                throw e;
            }
            List<String> unknown = unbound.getUnboundProperties().stream()
                    .map(property -> property.getName().toString())
                    .filter(name -> !name.startsWith(REDIS))
                    .map(name ->
                            Printable.of(name) + " is unknown; the properties there are " + PropertyNames.beside(name))
                    .toList();
            if (!unknown.isEmpty()) {
                throw new IllegalArgumentException(String.join(". ", unknown));
            }
        }
    }
}
