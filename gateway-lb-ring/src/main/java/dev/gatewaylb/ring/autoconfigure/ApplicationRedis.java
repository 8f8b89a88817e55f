package dev.gatewaylb.ring.autoconfigure;

import java.util.regex.Pattern;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.boot.context.properties.source.ConfigurationPropertyName;
import org.springframework.boot.context.properties.source.ConfigurationPropertySources;
import org.springframework.boot.context.properties.source.ConfigurationPropertyState;
import org.springframework.core.env.Environment;
import org.springframework.util.ClassUtils;

/** What the application does with the Redis on its class path, as its properties and its beans show. */
final class ApplicationRedis {

    /** What Boot and the gateway make for a connection factory, whether or not anything uses them. */
    private static final Pattern UNASKED = Pattern.compile(
            "(reactive)?(string)?Redis(RouteDefinition)?Template|redis(KeyValue(Adapter|Template)|ReferenceResolver|Converter)",
            Pattern.CASE_INSENSITIVE);

    /** These work on without Redis. */
    private static final Pattern HARMLESS = Pattern.compile("redisRateLimiter|.*HealthContributor.*|ring[A-Z].*");

    private final Environment environment;
    private final ConfigurableListableBeanFactory beans;

    ApplicationRedis(Environment environment, ConfigurableListableBeanFactory beans) {
        this.environment = environment;
        this.beans = beans;
    }

    /** Boot makes a factory for localhost from the class path alone, so that bean proves nothing. */
    boolean isConfigured() {
        return Stream.of("host", "port", "url", "cluster", "sentinel")
                        .anyMatch(name -> isSet("spring.data.redis." + name))
                || Stream.of(beans.getBeanDefinitionNames())
                        .filter(name ->
                                isOfType(name, "RedisConnectionFactory") || isOfType(name, "RedisConnectionDetails"))
                        .anyMatch(name -> !isBoots(name));
    }

    /** Whether a bean of the application's own needs Redis. Ask once all have been made. */
    boolean hasOtherUses() {
        return Stream.of(beans.getBeanDefinitionNames())
                .filter(name -> isOfType(name, "RedisConnectionFactory")
                        || UNASKED.matcher(name).matches())
                .flatMap(name -> Stream.of(beans.getDependentBeans(name)))
                .anyMatch(user -> !UNASKED.matcher(user).matches()
                        && !HARMLESS.matcher(user).matches());
    }

    /** Whether the health check is Boot's own, and the application has said nothing about it. */
    boolean hasDefaultHealthCheck() {
        return !isSet("management.health.redis") && isBoots("redisHealthContributor");
    }

    private boolean isSet(String name) {
        ConfigurationPropertyName property = ConfigurationPropertyName.of(name);
        return StreamSupport.stream(
                        ConfigurationPropertySources.get(environment).spliterator(), false)
                .anyMatch(source -> source.getConfigurationProperty(property) != null
                        || source.containsDescendantOf(property) == ConfigurationPropertyState.PRESENT);
    }

    /** By the end of an interface's name, which differs between the Boot lines. */
    private boolean isOfType(String bean, String ending) {
        Class<?> type = beans.getType(bean, false);
        return type != null
                && (type.getName().endsWith(ending)
                        || ClassUtils.getAllInterfacesForClassAsSet(type).stream()
                                .anyMatch(each -> each.getName().endsWith(ending)));
    }

    /** A test container's or Docker Compose's connection is Boot's too, but has no factory bean. */
    private boolean isBoots(String bean) {
        return beans.containsBeanDefinition(bean)
                && String.valueOf(beans.getBeanDefinition(bean).getFactoryBeanName())
                        .startsWith("org.springframework.boot.");
    }
}
