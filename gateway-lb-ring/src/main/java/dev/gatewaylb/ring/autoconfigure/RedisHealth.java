package dev.gatewaylb.ring.autoconfigure;

import dev.gatewaylb.ring.internal.affinity.Sticky;
import dev.gatewaylb.ring.internal.route.RouteRegistry;
import java.lang.reflect.Method;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;

/**
 * Takes Boot's Redis check out of the application's health where it would report a working gateway as down: from the first
 * {@code Ring} on if no Redis is configured, and else once a route uses Redis and nothing else does.
 */
final class RedisHealth implements SmartInitializingSingleton {

    /** Called by name, because the two Boot lines have the registries in different packages. */
    static final String UNREGISTER = "unregisterContributor";

    private final RouteRegistry routes;
    private final ApplicationRedis redis;
    private final ConfigurableListableBeanFactory beans;

    RedisHealth(RouteRegistry routes, ApplicationRedis redis, ConfigurableListableBeanFactory beans) {
        this.routes = routes;
        this.redis = redis;
        this.beans = beans;
    }

    @Override
    public void afterSingletonsInstantiated() {
        if (!redis.hasDefaultHealthCheck() || redis.hasOtherUses()) {
            return;
        }
        boolean configured = redis.isConfigured();
        List<Object> registries = Stream.of("healthContributorRegistry", "reactiveHealthContributorRegistry")
                .filter(beans::containsBean)
                .map(beans::getBean)
                .toList();
        AtomicBoolean removed = new AtomicBoolean();
        Runnable follow = () -> {
            if (routes.groups().stream()
                            .anyMatch(group -> !configured || group.sticky().equals(Sticky.REDIS))
                    && removed.compareAndSet(false, true)) {
                registries.forEach(RedisHealth::removeCheck);
            }
        };
        routes.onChange(follow);
        follow.run();
    }

    private static void removeCheck(Object registry) {
        Method unregister = ClassUtils.getMethod(registry.getClass(), UNREGISTER, String.class);
        ReflectionUtils.invokeMethod(
                ClassUtils.getInterfaceMethodIfPossible(unregister, registry.getClass()), registry, "redis");
    }
}
