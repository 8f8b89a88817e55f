package dev.gatewaylb.ring.internal.discovery;

import dev.gatewaylb.ring.internal.cluster.Member;
import dev.gatewaylb.ring.internal.cluster.Members;
import dev.gatewaylb.ring.internal.cluster.Service;
import dev.gatewaylb.ring.internal.route.RouteRegistry;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import java.util.WeakHashMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.cloud.client.DefaultServiceInstance;
import org.springframework.cloud.client.ServiceInstance;
import org.springframework.cloud.client.discovery.DiscoveryClient;
import org.springframework.cloud.client.discovery.ReactiveDiscoveryClient;
import org.springframework.cloud.client.discovery.event.HeartbeatEvent;
import org.springframework.context.ApplicationListener;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/**
 * Keeps a linger to its own instance. Where a service has a linger, it reads the whole registry, and ends the linger of one
 * whose address another has taken. It also lets a gateway that starts during a linger join in.
 */
public final class LingerWatch implements ApplicationListener<HeartbeatEvent> {

    private static final Log LOG = LogFactory.getLog(LingerWatch.class);
    private static final Duration READ_TIMEOUT = Duration.ofSeconds(10);
    /** Between reads while nothing lingers. */
    private static final long IDLE_INTERVAL = Duration.ofMinutes(1).toNanos();

    private static final long RETRY_INTERVAL = Duration.ofSeconds(1).toNanos();
    private static final int READS_AT_ONCE = 4;
    private static final Pattern ADDRESS = Pattern.compile("(.+):(\\d{1,5})");

    private final RouteRegistry registry;
    private final ObjectProvider<ReactiveDiscoveryClient> reactive;
    private final ObjectProvider<DiscoveryClient> blocking;
    private final AtomicBoolean reading = new AtomicBoolean();
    private volatile boolean changed;
    private volatile long readAt;

    /** The instances of the services that no route names; null until they have been read. */
    private volatile @Nullable List<Listing> others;

    /** For each member, the services that listed its address while it was listed itself. Those are its own. */
    private final Map<Member, Set<String>> aliases = Collections.synchronizedMap(new WeakHashMap<>());

    private record Listing(String service, ServiceInstance instance) {

        String address() {
            return RegisteredInstance.address(instance);
        }
    }

    public LingerWatch(RouteRegistry registry, BeanFactory beans) {
        this.registry = registry;
        this.readAt = registry.clock().nanos() - RETRY_INTERVAL;
        this.reactive = beans.getBeanProvider(ReactiveDiscoveryClient.class);
        this.blocking = beans.getBeanProvider(DiscoveryClient.class);
    }

    @Override
    public void onApplicationEvent(HeartbeatEvent event) {
        changed = true;
    }

    /** One thread calls it, several times a second. */
    public void tick() {
        long now = registry.clock().millis();
        List<Service> concerned = registry.services().values().stream()
                .filter(service -> now < service.lateLingerEnd()
                        || lingering(service).findAny().isPresent())
                .toList();
        if (concerned.isEmpty() && withLinger().findAny().isEmpty()) {
            others = null;
            return;
        }
        long interval = concerned.stream()
                .mapToLong(service -> service.settings().refreshInterval().toNanos())
                .min()
                .orElse(IDLE_INTERVAL);
        if (((changed && !concerned.isEmpty())
                        || registry.clock().nanos() - readAt >= (others == null ? RETRY_INTERVAL : interval))
                && reading.compareAndSet(false, true)) {
            changed = false;
            readOthers();
        }
        for (Service service : concerned) {
            service.onLateLinger(
                    id -> CompletableFuture.runAsync(() -> adopt(service, id), Schedulers.boundedElastic()::schedule));
            lingering(service)
                    .filter(member -> isTaken(
                            RegisteredInstance.sourceOf(member), service, aliases.getOrDefault(member, Set.of())))
                    .forEach(service::vacate);
        }
    }

    private static Stream<Member> lingering(Service service) {
        Members members = service.members();
        return members.all().size() == members.listed().size()
                ? Stream.empty()
                : members.all().stream().filter(member -> !member.listed() && !member.vacated());
    }

    private Stream<Service> withLinger() {
        return registry.services().values().stream()
                .filter(service -> !service.settings().linger().isZero());
    }

    private Stream<Listing> listings() {
        Stream<Listing> routed = registry.services().values().stream()
                .flatMap(service -> service.members().listed().stream()
                        .map(member -> new Listing(service.id(), RegisteredInstance.sourceOf(member))));
        return Stream.concat(routed, Objects.requireNonNullElse(others, List.<Listing>of()).stream());
    }

    /** One application may be registered as two services, and leave only one. Call it when members have changed. */
    public void noteAliases() {
        if (withLinger().findAny().isPresent()) {
            Map<String, Set<String>> byAddress = listings()
                    .collect(Collectors.groupingBy(
                            Listing::address, Collectors.mapping(Listing::service, Collectors.toSet())));
            withLinger()
                    .flatMap(service -> service.members().listed().stream())
                    .forEach(member -> aliases.put(
                            member, byAddress.getOrDefault(member.instance().address(), Set.of())));
        }
    }

    private boolean isTaken(ServiceInstance lingering, Service own, Set<String> ownAliases) {
        return listings()
                .filter(each -> each.instance().getPort() == lingering.getPort()
                        && Objects.equals(each.instance().getHost(), lingering.getHost()))
                .anyMatch(each -> !each.service().equals(own.id()) && !ownAliases.contains(each.service()));
    }

    /** Where instances have no {@code ring-id}, a pin names the address itself. */
    private void adopt(Service service, String id) {
        Matcher address = ADDRESS.matcher(id);
        List<Member> peers = service.members().listed();
        if (others == null
                || !address.matches()
                || peers.isEmpty()
                || peers.stream()
                        .anyMatch(peer -> !peer.id().equals(peer.instance().address()))) {
            return;
        }
        ServiceInstance instance = new DefaultServiceInstance(
                id,
                service.id(),
                address.group(1),
                Integer.parseInt(address.group(2)),
                RegisteredInstance.sourceOf(peers.get(0)).isSecure());
        if (!isTaken(instance, service, Set.of())) {
            service.adopt(RegisteredInstance.of(instance, warning -> {}));
        }
    }

    private void readOthers() {
        Set<String> routed = new TreeSet<>(String.CASE_INSENSITIVE_ORDER);
        routed.addAll(registry.services().keySet());
        Flux.defer(() -> instances(Predicate.not(routed::contains)))
                .collectList()
                .subscribeOn(Schedulers.boundedElastic())
                .timeout(READ_TIMEOUT)
                .doFinally(signal -> {
                    readAt = registry.clock().nanos();
                    reading.set(false);
                })
                .subscribe(
                        instances -> {
                            others = instances;
                            noteAliases();
                        },
                        error -> LOG.debug("The other services could not be read", error));
    }

    private Flux<Listing> instances(Predicate<String> wanted) {
        ReactiveDiscoveryClient client = reactive.getIfUnique();
        if (client != null) {
            return client.getServices()
                    .filter(wanted)
                    .flatMap(id -> client.getInstances(id).map(each -> new Listing(id, each)), READS_AT_ONCE);
        }
        return Mono.justOrEmpty(blocking.getIfUnique())
                .flatMapMany(each -> Flux.fromIterable(each.getServices())
                        .filter(wanted)
                        .concatMap(
                                id -> Flux.fromIterable(each.getInstances(id)).map(found -> new Listing(id, found))));
    }
}
