package dev.gatewaylb.ring.autoconfigure;

import dev.gatewaylb.ring.internal.Warnings;
import dev.gatewaylb.ring.internal.route.RingSettings;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.springframework.boot.context.properties.bind.BindException;
import org.springframework.cloud.context.environment.EnvironmentChangeEvent;
import org.springframework.context.ApplicationListener;
import org.springframework.core.env.Environment;

/** The settings in force. They are read again when the environment changes, and reach the routes at their refresh. */
public final class LiveSettings {
    private static final String WHAT = "The gateway.ring properties";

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

    /** A bean of its own, because the settings are needed before there is anything to warn. */
    record Refresh(LiveSettings settings, Warnings warnings) implements ApplicationListener<EnvironmentChangeEvent> {
        @Override
        public void onApplicationEvent(EnvironmentChangeEvent event) {
            settings.refresh(warnings);
        }
    }

    private void refresh(Warnings warnings) {
        try {
            RingSettings changed = PropertyBinder.read(environment);
            if (changed.shards() != settings.shards()
                    || !changed.redis().equals(settings.redis())
                    || !changed.peers().equals(settings.peers())) {
                LOG.warn("A change to gateway.ring.shards, redis or peers takes effect at the next start");
            }
            if (settings.seal() == null && changed.seal() != null) {
                LOG.warn("sticky: auto makes use of the new gateway.ring.secrets at the next start");
            }
            settings = changed;
            warnings.refreshed(WHAT);
        } catch (IllegalArgumentException | BindException e) {
            warnings.refreshRefused(WHAT, e);
        }
    }
}
