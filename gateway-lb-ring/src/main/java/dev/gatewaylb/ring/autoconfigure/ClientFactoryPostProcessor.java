package dev.gatewaylb.ring.autoconfigure;

import dev.gatewaylb.ring.internal.discovery.ConcurrentClientFactory;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.springframework.beans.factory.config.DestructionAwareBeanPostProcessor;
import org.springframework.cloud.loadbalancer.support.LoadBalancerClientFactory;

/**
 * Wraps Spring's factory of load-balancer contexts, and leaves an application's subclass alone. A bean in its place would
 * not do: Spring prepares those contexts ahead of time only for its own class.
 */
final class ClientFactoryPostProcessor implements DestructionAwareBeanPostProcessor {

    private final Map<Object, ConcurrentClientFactory> wrappers = new ConcurrentHashMap<>();

    @Override
    public Object postProcessAfterInitialization(Object bean, String name) {
        return requiresDestruction(bean)
                ? wrappers.computeIfAbsent(
                        bean, stock -> new ConcurrentClientFactory((LoadBalancerClientFactory) stock))
                : bean;
    }

    @Override
    public boolean requiresDestruction(Object bean) {
        return bean.getClass() == LoadBalancerClientFactory.class;
    }

    /** Spring destroys the bean that it made, not the one that it hands out. */
    @Override
    public void postProcessBeforeDestruction(Object bean, String name) {
        ConcurrentClientFactory wrapper = wrappers.remove(bean);
        if (wrapper != null) {
            wrapper.destroy();
        }
    }
}
