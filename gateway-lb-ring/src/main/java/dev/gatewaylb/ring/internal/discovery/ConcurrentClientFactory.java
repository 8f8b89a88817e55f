package dev.gatewaylb.ring.internal.discovery;

import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.springframework.cloud.client.loadbalancer.LoadBalancerClientsProperties;
import org.springframework.cloud.client.loadbalancer.LoadBalancerProperties;
import org.springframework.cloud.loadbalancer.annotation.LoadBalancerClientSpecification;
import org.springframework.cloud.loadbalancer.support.LoadBalancerClientFactory;
import org.springframework.context.support.GenericApplicationContext;

/**
 * Spring's factory starts all load-balancer contexts under one lock, so one that is slow holds up every other. This one
 * has Spring's factory make them as before, under a lock for each service.
 */
public final class ConcurrentClientFactory extends LoadBalancerClientFactory {

    private final LoadBalancerClientFactory stock;
    private final Map<String, Object> locks = new ConcurrentHashMap<>();
    private final Map<String, GenericApplicationContext> contexts = new ConcurrentHashMap<>();

    public ConcurrentClientFactory(LoadBalancerClientFactory stock) {
        super(new LoadBalancerClientsProperties());
        this.stock = stock;
        setApplicationContext(stock.getParent());
    }

    @Override
    protected GenericApplicationContext getContext(String name) {
        GenericApplicationContext context = contexts.get(name);
        if (context != null) {
            return context;
        }
        synchronized (locks.computeIfAbsent(name, key -> new Object())) {
            // Not computeIfAbsent, which would lock the other names in its bin.
            context = contexts.get(name);
            if (context == null) {
                context = stock.createContext(name);
                contexts.put(name, context);
            }
            return context;
        }
    }

    @Override
    public Set<String> getContextNames() {
        return Set.copyOf(contexts.keySet());
    }

    @Override
    public LoadBalancerProperties getProperties(String service) {
        return stock.getProperties(service);
    }

    @Override
    public Map<String, LoadBalancerClientSpecification> getConfigurations() {
        return stock.getConfigurations();
    }

    @Override
    public void setConfigurations(List<LoadBalancerClientSpecification> configurations) {
        stock.setConfigurations(configurations);
    }

    @Override
    public void destroy() {
        contexts.values().forEach(GenericApplicationContext::close);
        contexts.clear();
    }
}
