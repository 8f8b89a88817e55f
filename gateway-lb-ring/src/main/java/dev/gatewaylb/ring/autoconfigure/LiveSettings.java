package dev.gatewaylb.ring.autoconfigure;

import dev.gatewaylb.ring.internal.route.RingSettings;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.springframework.boot.context.properties.bind.BindException;
import org.springframework.cloud.context.environment.EnvironmentChangeEvent;
import org.springframework.context.ApplicationListener;
import org.springframework.core.env.Environment;

/** The settings in force. They are read again when the environment changes, and reach the routes at their refresh. */
public final class LiveSettings implements ApplicationListener<EnvironmentChangeEvent> {

    private static final Log LOG = LogFactory.getLog(LiveSettings.class);

    private final Environment environment;
    private volatile RingSettings settings;

    public LiveSettings(Environment environment) {
        this.environment = environment;
        this.settings = PropertyBinder.read(environment);
    }

    /** Not a {@code Supplier}: Spring Cloud Stream would take such a bean for a source of messages. */
    public RingSettings get() {
        return settings;
    }

    @Override
    public void onApplicationEvent(EnvironmentChangeEvent event) {
        try {
            RingSettings changed = PropertyBinder.read(environment);
            if (changed.shards() != settings.shards() || !changed.redis().equals(settings.redis())) {
                LOG.warn("A change to gateway.ring.shards or gateway.ring.redis takes effect at the next start");
            }
            settings = changed;
        } catch (IllegalArgumentException | BindException e) {
            LOG.error("The gateway.ring properties stay as they were: " + e.getMessage());
        }
    }
}
