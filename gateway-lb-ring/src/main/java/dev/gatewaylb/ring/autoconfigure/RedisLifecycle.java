package dev.gatewaylb.ring.autoconfigure;

import dev.gatewaylb.ring.internal.store.ManagedPinStore;
import dev.gatewaylb.ring.internal.store.redis.RedisPinStores;
import java.time.Duration;
import java.util.Locale;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.ApplicationArguments;
import org.springframework.boot.ApplicationRunner;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.SmartLifecycle;
import org.springframework.core.env.EnumerablePropertySource;

/**
 * Connects to Redis before the gateway takes traffic. The first connect is slower than a request may wait, and until it
 * ends, sessions that only Redis knows would be placed by the ring.
 *
 * <p>Routes are loaded only after the port has opened, so the properties tell whether to connect before that. Routes from
 * elsewhere hold back readiness instead.
 */
final class RedisLifecycle implements SmartLifecycle, ApplicationRunner {

    private static final Duration LONGEST_WAIT = Duration.ofSeconds(5);

    private final RedisPinStores stores;
    private final ConfigurableApplicationContext context;
    private @Nullable ManagedPinStore placeholder;
    private volatile boolean running;

    RedisLifecycle(RedisPinStores stores, ConfigurableApplicationContext context) {
        this.stores = stores;
        this.context = context;
    }

    /** Within the life of the connection factory, and around that of the web server. */
    @Override
    public int getPhase() {
        return 1;
    }

    @Override
    public void start() {
        running = true;
        if (!stores.inUse() && propertiesAskForRedis()) {
            placeholder = stores.open("", "", LONGEST_WAIT, 1);
            stores.awaitFirstContact(LONGEST_WAIT);
        }
    }

    @Override
    public void run(ApplicationArguments arguments) {
        if (placeholder == null) {
            stores.awaitFirstContact(LONGEST_WAIT);
        } else {
            placeholder.close();
        }
    }

    @Override
    public void stop() {
        running = false;
        if (context.isClosed()) {
            stores.close();
        }
    }

    @Override
    public boolean isRunning() {
        return running;
    }

    private boolean propertiesAskForRedis() {
        return context.getEnvironment().getProperty("gateway.ring.enabled", Boolean.class, true)
                && context.getEnvironment().getPropertySources().stream()
                        .flatMap(source -> source instanceof EnumerablePropertySource<?> listed
                                ? Stream.of(listed.getPropertyNames())
                                : Stream.empty())
                        .filter(name -> name.toLowerCase(Locale.ROOT).matches(".*gateway.*[._]sticky"))
                        .map(name -> context.getEnvironment().resolvePlaceholders("${" + name + "}"))
                        .anyMatch(value -> value.strip().equalsIgnoreCase("redis"));
    }
}
