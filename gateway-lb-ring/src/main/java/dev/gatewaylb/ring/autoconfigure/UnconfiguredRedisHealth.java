package dev.gatewaylb.ring.autoconfigure;

import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.springframework.beans.factory.support.BeanDefinitionRegistry;
import org.springframework.beans.factory.support.BeanDefinitionRegistryPostProcessor;
import org.springframework.boot.context.properties.bind.Bindable;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.core.env.Environment;

/**
 * Removes Boot's Redis health check from an application that has Redis on its class path and no Redis configured. The
 * check would connect to localhost and report the gateway down. Any Redis setting or connection bean keeps it, and so
 * does a library that is turned off.
 */
final class UnconfiguredRedisHealth implements BeanDefinitionRegistryPostProcessor {

    private static final String CHECK = "redisHealthContributor";
    // Read as text, because a bad value gets its error when the settings are bound.
    private static final Set<String> OFF = Set.of("false", "off", "no", "0");

    private final Environment environment;

    UnconfiguredRedisHealth(Environment environment) {
        this.environment = environment;
    }

    @Override
    public void postProcessBeanDefinitionRegistry(BeanDefinitionRegistry registry) {
        Binder binder = Binder.get(environment);
        boolean configured = Stream.of("spring.data.redis", "management.health.redis")
                .anyMatch(prefix -> !binder.bind(prefix, Bindable.mapOf(String.class, String.class))
                        .orElse(Map.of())
                        .isEmpty());
        if (!configured
                && !OFF.contains(environment
                        .getProperty("gateway.ring.enabled", "")
                        .strip()
                        .toLowerCase(Locale.ROOT))
                && isBoots(registry, CHECK)
                && isBoots(registry, "redisConnectionDetails")
                && (isBoots(registry, "redisConnectionFactory")
                        || isBoots(registry, "redisConnectionFactoryVirtualThreads"))) {
            registry.removeBeanDefinition(CHECK);
        }
    }

    private static boolean isBoots(BeanDefinitionRegistry registry, String bean) {
        return registry.containsBeanDefinition(bean)
                && String.valueOf(registry.getBeanDefinition(bean).getFactoryBeanName())
                        .startsWith("org.springframework.boot.");
    }
}
