package dev.gatewaylb.ring.internal.discovery;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.gatewaylb.ring.internal.store.peers.GatewayList;
import dev.gatewaylb.ring.internal.store.peers.PeerSettings;
import java.net.InetAddress;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.cloud.client.ServiceInstance;
import org.springframework.cloud.client.discovery.DiscoveryClient;
import org.springframework.cloud.client.discovery.ReactiveDiscoveryClient;
import org.springframework.cloud.client.serviceregistry.Registration;
import org.springframework.cloud.commons.util.InetUtils;
import org.springframework.core.env.Environment;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/** The gateways as the application's registry lists them. */
public final class RegisteredGateways implements GatewayList {

    private static final Duration READ_TIMEOUT = Duration.ofSeconds(5);

    private final String service;
    private final Environment environment;
    private final BeanFactory beans;

    public RegisteredGateways(PeerSettings settings, Environment environment, BeanFactory beans) {
        this.service = requireNonNullElse(settings.service(), environment.getProperty("spring.application.name", ""));
        this.environment = environment;
        this.beans = beans;
    }

    @Override
    public String service() {
        return service;
    }

    @Override
    public boolean registers() {
        return beans.getBeanProvider(Registration.class).getIfUnique() != null;
    }

    @Override
    public List<Listed> read() {
        ReactiveDiscoveryClient reactive =
                beans.getBeanProvider(ReactiveDiscoveryClient.class).getIfUnique();
        Flux<ServiceInstance> listed = Flux.defer(
                        () -> reactive == null ? Flux.<ServiceInstance>empty() : reactive.getInstances(service))
                .switchIfEmpty(Mono.fromSupplier(beans.getBeanProvider(DiscoveryClient.class)::getIfUnique)
                        .publishOn(Schedulers.boundedElastic())
                        .flatMapIterable(blocking -> blocking.getInstances(service)));
        return requireNonNull(listed.subscribeOn(Schedulers.boundedElastic())
                .map(RegisteredGateways::listed)
                .collectList()
                .block(READ_TIMEOUT));
    }

    private static Listed listed(ServiceInstance instance) {
        String port = RegisteredInstance.metadata(instance, "ring-peer-port");
        boolean valid = port != null && port.matches("\\d{1,5}") && Integer.parseInt(port) <= 65_535;
        return new Listed(instance.getHost(), instance.getPort(), valid ? Integer.valueOf(port) : null);
    }

    @Override
    public @Nullable Listed registration() {
        Registration own = beans.getBeanProvider(Registration.class).getIfUnique();
        return own == null || webPort() == 0 ? null : listed(own);
    }

    @Override
    public @Nullable InetAddress bindAddress() {
        return Binder.get(environment)
                .bind("server.address", InetAddress.class)
                .map(address -> address.isAnyLocalAddress() ? null : address)
                .orElse(null);
    }

    /** Spring Cloud's choice, by which a gateway also registers. */
    @Override
    public InetAddress outsideAddress() {
        return beans.getBean(InetUtils.class).findFirstNonLoopbackAddress();
    }

    @Override
    public int webPort() {
        return environment.getProperty("local.server.port", Integer.class, 0);
    }
}
