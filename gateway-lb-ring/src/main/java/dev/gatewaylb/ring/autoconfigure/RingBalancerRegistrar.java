package dev.gatewaylb.ring.autoconfigure;

import dev.gatewaylb.ring.internal.discovery.Discovery;
import dev.gatewaylb.ring.internal.request.RingLoadBalancer;
import dev.gatewaylb.ring.internal.stack.client.ClientRoutes;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.config.BeanFactoryPostProcessor;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.beans.factory.support.BeanDefinitionRegistry;
import org.springframework.beans.factory.support.RootBeanDefinition;
import org.springframework.cloud.loadbalancer.core.ReactorLoadBalancer;
import org.springframework.cloud.loadbalancer.core.ReactorServiceInstanceLoadBalancer;
import org.springframework.cloud.loadbalancer.core.ServiceInstanceListSupplier;
import org.springframework.cloud.loadbalancer.support.LoadBalancerClientFactory;
import org.springframework.context.aot.AbstractAotProcessor;
import org.springframework.core.SpringProperties;
import org.springframework.core.env.Environment;

/**
 * Puts the ring's balancer in front of the one that each service's context has. It is added as the primary bean after
 * all conditions have been evaluated, so the other is still made, and keeps its type and whatever else it implements.
 * It is public for the code that Spring generates ahead of time.
 */
public final class RingBalancerRegistrar implements BeanFactoryPostProcessor {

    private static final String NAME = "ringLoadBalancer";

    @Override
    public void postProcessBeanFactory(ConfigurableListableBeanFactory beans) {
        if (SpringProperties.getFlag(AbstractAotProcessor.AOT_PROCESSING)) {
            // Spring cannot generate code for a supplier, and runs this again when the context starts.
            return;
        }
        String service = LoadBalancerClientFactory.getName(beans.getBean(Environment.class));
        List<String> preferred = new ArrayList<>();
        for (String name : beans.getBeanNamesForType(ReactorLoadBalancer.class, true, false)) {
            if (beans.containsBeanDefinition(name)
                    && beans.getBeanDefinition(name).isPrimary()) {
                beans.getBeanDefinition(name).setPrimary(false);
                preferred.add(name);
            }
        }
        RootBeanDefinition ring = new RootBeanDefinition(
                RingLoadBalancer.class,
                () -> new RingLoadBalancer(
                        service,
                        remembered(() -> beans.getBean(Discovery.class)),
                        remembered(() -> withClients(beans, service, other(beans, preferred, service)))));
        ring.setPrimary(true);
        // Never injected: a balancer that wraps another would get this one, and the two would call each other.
        ring.setDefaultCandidate(false);
        ((BeanDefinitionRegistry) beans).registerBeanDefinition(NAME, ring);
    }

    private static ReactorServiceInstanceLoadBalancer withClients(
            BeanFactory beans, String service, ReactorServiceInstanceLoadBalancer other) {
        ClientRoutes clients = beans.getBeanProvider(ClientRoutes.class).getIfAvailable();
        return clients == null
                ? other
                : clients.balancer(
                        service,
                        beans.getBeanProvider(ServiceInstanceListSupplier.class).getIfUnique(),
                        other);
    }

    /** The balancer that Spring would have used. Its type is only certain once the context has made it. */
    private static ReactorServiceInstanceLoadBalancer other(
            ConfigurableListableBeanFactory beans, List<String> preferred, String service) {
        Class<ReactorServiceInstanceLoadBalancer> type = ReactorServiceInstanceLoadBalancer.class;
        List<String> local = Stream.of(beans.getBeanNamesForType(type))
                .filter(name -> !name.equals(NAME))
                .toList();
        List<String> names = preferred.isEmpty() ? local : preferred;
        BeanFactory parent = beans.getParentBeanFactory();
        if (names.isEmpty() && parent != null) {
            return parent.getBean(type);
        }
        if (names.size() != 1) {
            throw new IllegalStateException("The service " + service + " needs one load balancer, but has " + names);
        }
        return beans.getBean(names.get(0), type);
    }

    /** Takes no lock, as event loops call it. Callers that race may each look, and all keep the first result. */
    private static <T> Supplier<T> remembered(Supplier<T> lookup) {
        AtomicReference<T> first = new AtomicReference<>();
        return () -> {
            if (first.get() == null) {
                first.compareAndSet(null, lookup.get());
            }
            return Objects.requireNonNull(first.get());
        };
    }
}
