package dev.gatewaylb.ring.internal.stack.webflux;

import static java.util.Objects.requireNonNull;
import static org.springframework.cloud.gateway.filter.ReactiveLoadBalancerClientFilter.LOAD_BALANCER_CLIENT_FILTER_ORDER;
import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.GATEWAY_LOADBALANCER_RESPONSE_ATTR;
import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.GATEWAY_REQUEST_URL_ATTR;
import static org.springframework.cloud.gateway.support.ServerWebExchangeUtils.GATEWAY_SCHEME_PREFIX_ATTR;

import dev.gatewaylb.ring.internal.cluster.Service;
import dev.gatewaylb.ring.internal.discovery.ConcurrentClientFactory;
import dev.gatewaylb.ring.internal.discovery.Discovery;
import dev.gatewaylb.ring.internal.discovery.SupplierChain;
import dev.gatewaylb.ring.internal.request.RingLoadBalancer;
import java.net.URI;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.cloud.client.ServiceInstance;
import org.springframework.cloud.client.loadbalancer.DefaultRequest;
import org.springframework.cloud.client.loadbalancer.LoadBalancerLifecycle;
import org.springframework.cloud.client.loadbalancer.LoadBalancerUriTools;
import org.springframework.cloud.client.loadbalancer.RequestData;
import org.springframework.cloud.client.loadbalancer.RequestDataContext;
import org.springframework.cloud.gateway.config.GatewayLoadBalancerProperties;
import org.springframework.cloud.gateway.filter.GatewayFilterChain;
import org.springframework.cloud.gateway.filter.GlobalFilter;
import org.springframework.cloud.gateway.filter.ReactiveLoadBalancerClientFilter;
import org.springframework.cloud.gateway.support.DelegatingServiceInstance;
import org.springframework.cloud.gateway.support.NotFoundException;
import org.springframework.cloud.gateway.support.ServerWebExchangeUtils;
import org.springframework.cloud.loadbalancer.core.ReactorServiceInstanceLoadBalancer;
import org.springframework.cloud.loadbalancer.support.LoadBalancerClientFactory;
import org.springframework.core.Ordered;
import org.springframework.core.annotation.OrderUtils;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/**
 * Asks the ring's balancer just ahead of Spring's load-balancer filter, which then has no {@code lb://} URL left to
 * resolve. That filter searches for beans and parses cookies at each request, for the sake of an application's own
 * lifecycles, balancers and suppliers. Where there is one, or anything else that could tell, it still does the work.
 */
final class LoadBalancerShortcut {

    private static final Log SPRINGS_LOG = LogFactory.getLog(ReactiveLoadBalancerClientFilter.class);
    private static final String SPRINGS_FILTER = "gatewayLoadBalancerClientFilter";

    /** The library's own lifecycle, which ignores the gateway's requests and so does not rule the shortcut out. */
    private static final Set<String> OWN_LIFECYCLE = Set.of("ringClientOutcomes");

    /** @param balancer null if Spring's filter must do the work */
    private record Verdict(@Nullable RingLoadBalancer balancer) {}

    private final Service service;
    private final BeanFactory beans;
    private volatile @Nullable Verdict verdict;

    LoadBalancerShortcut(Service service, BeanFactory beans) {
        this.service = service;
        this.beans = beans;
    }

    /** Goes on along the chain, whose next filter is Spring's. */
    Mono<Void> filter(ServerWebExchange exchange, GatewayFilterChain chain) {
        Map<String, Object> attributes = exchange.getAttributes();
        URI url = exchange.getRequiredAttribute(GATEWAY_REQUEST_URL_ATTR);
        RingLoadBalancer balancer = balancer();
        if (balancer == null
                || !"lb".equals(url.getScheme())
                || !service.id().equals(url.getHost())
                || attributes.containsKey(GATEWAY_SCHEME_PREFIX_ATTR)
                || SPRINGS_LOG.isTraceEnabled()) {
            return chain.filter(exchange);
        }
        ServerWebExchangeUtils.addOriginalRequestUrl(exchange, url);
        ServerHttpRequest request = exchange.getRequest();
        RequestData data =
                new RequestData(request.getMethod(), request.getURI(), request.getHeaders(), null, attributes);
        return balancer.choose(new DefaultRequest<>(new RequestDataContext(data)))
                .flatMap(response -> {
                    if (!response.hasServer()) {
                        boolean use404 = beans.getBean(GatewayLoadBalancerProperties.class)
                                .isUse404();
                        return Mono.error(
                                NotFoundException.create(use404, "Unable to find instance for " + service.id()));
                    }
                    ServiceInstance chosen = requireNonNull(response.getServer());
                    ServiceInstance target =
                            new DelegatingServiceInstance(chosen, chosen.isSecure() ? "https" : "http");
                    attributes.put(
                            GATEWAY_REQUEST_URL_ATTR, LoadBalancerUriTools.reconstructURI(target, request.getURI()));
                    attributes.put(GATEWAY_LOADBALANCER_RESPONSE_ATTR, response);
                    return chain.filter(exchange);
                });
    }

    private @Nullable RingLoadBalancer balancer() {
        Verdict known = verdict;
        if (known == null) {
            SupplierChain suppliers = beans.getBean(Discovery.class).suppliers(service);
            if (suppliers == null) {
                // The service's context has yet to start.
                return null;
            }
            known = new Verdict(!suppliers.filters() && filterIsSprings() ? unobservedBalancer() : null);
            verdict = known;
        }
        return known.balancer();
    }

    /** Whether the filter is the one that Spring made, and shares its place in the chain with no other. */
    private boolean filterIsSprings() {
        List<GlobalFilter> there = beans.getBeanProvider(GlobalFilter.class).stream()
                .filter(filter -> LOAD_BALANCER_CLIENT_FILTER_ORDER
                        == (filter instanceof Ordered ordered
                                ? ordered.getOrder()
                                : OrderUtils.getOrder(filter.getClass(), Ordered.LOWEST_PRECEDENCE)))
                .toList();
        return beans.containsBean(SPRINGS_FILTER)
                && there.equals(List.of(beans.getBean(SPRINGS_FILTER)))
                && there.get(0).getClass() == ReactiveLoadBalancerClientFilter.class;
    }

    /** Null if the application has its own factory, a lifecycle, or a balancer around the ring's. */
    private @Nullable RingLoadBalancer unobservedBalancer() {
        return beans.getBean(LoadBalancerClientFactory.class) instanceof ConcurrentClientFactory clients
                        && OWN_LIFECYCLE.containsAll(
                                requireNonNull(clients.getInstances(service.id(), LoadBalancerLifecycle.class))
                                        .keySet())
                        && clients.getInstance(service.id(), ReactorServiceInstanceLoadBalancer.class)
                                instanceof RingLoadBalancer ring
                ? ring
                : null;
    }
}
