package dev.gatewaylb.ring.internal.stack.webflux;

import dev.gatewaylb.ring.internal.cluster.Service;
import dev.gatewaylb.ring.internal.discovery.RegisteredInstance;
import dev.gatewaylb.ring.internal.route.RouteRegistry;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.springframework.beans.factory.ObjectProvider;
import reactor.netty.http.client.HttpClient;
import reactor.netty.transport.AddressUtils;

/**
 * Frees the connection pools of instances that have left. Reactor Netty keeps a pool for every address that it ever
 * dialled, with the request that opened it, so the heap would grow with each deploy. Connections in use are unharmed.
 */
public final class DepartedPools {

    /** Longer than Spring's cache, from which routes without {@code Ring} may still take the instance. */
    private static final Duration GRACE = Duration.ofMinutes(1);

    private final RouteRegistry rings;
    private final ObjectProvider<HttpClient> gatewayClient;

    private final Map<InetSocketAddress, Long> leftAt = new HashMap<>();
    private Map<String, Set<InetSocketAddress>> known = Map.of();

    public DepartedPools(RouteRegistry rings, ObjectProvider<HttpClient> gatewayClient) {
        this.rings = rings;
        this.gatewayClient = gatewayClient;
    }

    /** Call it at each change. That needs no timer: only changes add pools, so the next one is soon enough. */
    public synchronized void sweep() {
        long now = rings.clock().millis();
        Map<String, Set<InetSocketAddress>> current = new HashMap<>();
        rings.services().forEach((id, service) -> current.put(id, addresses(service)));
        // A service that lost its last Ring route is passed over: other routes may still use its instances.
        current.keySet().forEach(id -> known.getOrDefault(id, Set.of()).forEach(old -> leftAt.put(old, now)));
        current.values().forEach(addresses -> addresses.forEach(leftAt::remove));
        known = current;

        leftAt.entrySet().removeIf(left -> {
            boolean over = now - left.getValue() >= GRACE.toMillis();
            if (over) {
                gatewayClient.ifUnique(
                        client -> client.configuration().connectionProvider().disposeWhen(left.getKey()));
            }
            return over;
        });
    }

    private static Set<InetSocketAddress> addresses(Service service) {
        return service.members().all().stream()
                .filter(member -> !member.gone(service.now()))
                .map(RegisteredInstance::sourceOf)
                .filter(instance -> instance.getHost() != null && instance.getPort() > 0 && instance.getPort() < 65536)
                // As the client makes its keys, which spells an IPv6 address in one way. It looks up no name.
                .map(instance -> AddressUtils.createUnresolved(instance.getHost(), instance.getPort()))
                .collect(Collectors.toSet());
    }
}
