package dev.gatewaylb.ring.autoconfigure;

import dev.gatewaylb.ring.internal.route.RouteRegistry;
import dev.gatewaylb.ring.internal.store.redis.RedisSettings;
import dev.gatewaylb.ring.internal.store.redis.RedisSharing;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.data.redis.connection.RedisConnectionFactory;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;

/** {@code sticky: redis}, on the application's own Redis connection settings. */
@AutoConfiguration(
        after = RingAutoConfiguration.class,
        afterName = {
            "org.springframework.boot.autoconfigure.data.redis.RedisAutoConfiguration",
            "org.springframework.boot.data.redis.autoconfigure.DataRedisAutoConfiguration"
        })
@ConditionalOnBean(RouteRegistry.class)
public final class RingRedisAutoConfiguration {

    RingRedisAutoConfiguration() {}

    @Bean
    RedisSettings ringRedisSettings(LiveSettings settings) {
        return settings.get().redis();
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(
            name = {"io.lettuce.core.RedisClient", "org.springframework.data.redis.connection.RedisConnectionFactory"})
    @ConditionalOnBean(type = "org.springframework.data.redis.connection.RedisConnectionFactory")
    static final class WithLettuce {

        @Bean
        RedisHealth ringRedisHealth(RouteRegistry rings, ConfigurableApplicationContext context) {
            return new RedisHealth(rings, redisOf(context), context.getBeanFactory());
        }

        @Bean
        RedisSharing ringRedisSharing(
                ObjectProvider<RedisConnectionFactory> factory,
                RedisSettings settings,
                ObjectProvider<RouteRegistry> rings) {
            return new RedisSharing(
                    () -> lettuce(factory),
                    settings,
                    () -> rings.getObject().clock(),
                    () -> rings.getObject().warnings());
        }

        @Bean
        AutoChoice.Redis ringRedisChoice(
                ObjectProvider<RedisConnectionFactory> factory, ConfigurableApplicationContext context) {
            return () -> redisOf(context).isConfigured() && factory.getIfUnique() instanceof LettuceConnectionFactory;
        }

        private static ApplicationRedis redisOf(ConfigurableApplicationContext context) {
            return new ApplicationRedis(context.getEnvironment(), context.getBeanFactory());
        }

        private static LettuceConnectionFactory lettuce(ObjectProvider<RedisConnectionFactory> factory) {
            if (factory.getIfUnique() instanceof LettuceConnectionFactory lettuce) {
                return lettuce;
            }
            throw new IllegalStateException("sticky: redis needs the application's only or @Primary"
                    + " RedisConnectionFactory to be Lettuce's, as it is with spring.data.redis.client-type=lettuce");
        }
    }
}
