package dev.gatewaylb.ring.autoconfigure;

import dev.gatewaylb.ring.internal.route.RouteRegistry;
import java.lang.reflect.Method;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.boot.context.properties.bind.Bindable;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.core.env.Environment;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;

/**
 * Takes Boot's Redis check out of the health of an application that has Redis on its class path and no Redis configured,
 * from its first {@code Ring} on. The check would connect to localhost and report the gateway down. Any Redis setting or
 * connection bean keeps it.
 */
final class UnconfiguredRedisHealth implements SmartInitializingSingleton {

    /** Called by name, because the two Boot lines have the registries in different packages. */
    static final String UNREGISTER = "unregisterContributor";

    private final RouteRegistry routes;
    private final Environment environment;
    private final ConfigurableListableBeanFactory beans;

    UnconfiguredRedisHealth(RouteRegistry routes, Environment environment, ConfigurableListableBeanFactory beans) {
        this.routes = routes;
        this.environment = environment;
        this.beans = beans;
    }

    @Override
    public void afterSingletonsInstantiated() {
        if (!unconfigured()) {
            return;
        }
        List<Object> registries = Stream.of("healthContributorRegistry", "reactiveHealthContributorRegistry")
                .filter(beans::containsBean)
                .map(beans::getBean)
                .toList();
        AtomicBoolean removed = new AtomicBoolean();
        Runnable follow = () -> {
            if (!routes.routes().isEmpty() && removed.compareAndSet(false, true)) {
                registries.forEach(UnconfiguredRedisHealth::removeCheck);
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

    private boolean unconfigured() {
        Binder binder = Binder.get(environment);
        return Stream.of("spring.data.redis", "management.health.redis")
                        .allMatch(prefix -> binder.bind(prefix, Bindable.mapOf(String.class, String.class))
                                .orElse(Map.of())
                                .isEmpty())
                && isBoots("redisHealthContributor")
                && isBoots("redisConnectionDetails")
                && (isBoots("redisConnectionFactory") || isBoots("redisConnectionFactoryVirtualThreads"));
    }

    private boolean isBoots(String bean) {
        return beans.containsBeanDefinition(bean)
                && String.valueOf(beans.getBeanDefinition(bean).getFactoryBeanName())
                        .startsWith("org.springframework.boot.");
    }
}
