package dev.gatewaylb.ring.internal.discovery;

import dev.gatewaylb.ring.internal.cluster.Member;
import dev.gatewaylb.ring.internal.cluster.Members;
import dev.gatewaylb.ring.internal.cluster.Service;
import dev.gatewaylb.ring.internal.route.RouteRegistry;
import dev.gatewaylb.ring.pin.Pin;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.cloud.client.ServiceInstance;
import org.springframework.cloud.client.discovery.DiscoveryClient;
import org.springframework.cloud.client.discovery.ReactiveDiscoveryClient;
import org.springframework.cloud.client.discovery.event.HeartbeatEvent;
import org.springframework.context.ApplicationListener;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/**
 * Keeps a linger to its own instance: it ends the linger of one whose address another service lists. It knows the services
 * that routes name. Where a service's linger is not the default, it reads the rest of the registry too.
 */
public final class LingerWatch implements ApplicationListener<HeartbeatEvent> {

    private static final Log LOG = LogFactory.getLog(LingerWatch.class);
    private static final Duration READ_TIMEOUT = Duration.ofSeconds(10);
    /** Between reads while nothing lingers. */
    private static final long IDLE_INTERVAL = Duration.ofMinutes(1).toNanos();

    private static final long RETRY_INTERVAL = Duration.ofSeconds(1).toNanos();
    private static final int READS_AT_ONCE = 4;

    private final RouteRegistry registry;
    private final Hearsay hearsay;
    private final ObjectProvider<ReactiveDiscoveryClient> reactive;
    private final ObjectProvider<DiscoveryClient> blocking;
    private final AtomicBoolean reading = new AtomicBoolean();
    private volatile boolean changed;
    private volatile long readAt;

    /** The instances of the services that no route names; null until they have been read. */
    private volatile @Nullable List<Listing> others;

    /** For each lingering member, the services that listed its address as it left. Those are the same application. */
    private Map<Member, Set<String>> aliases = Map.of();

    private record Listing(String service, ServiceInstance instance) {

        String address() {
            return RegisteredInstance.address(instance);
        }
    }

    public LingerWatch(RouteRegistry registry, Hearsay hearsay, BeanFactory beans) {
        this.hearsay = hearsay;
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
        List<Service> readers = registry.services().values().stream()
                .filter(service -> service.settings().readsWholeRegistry())
                .toList();
        if (readers.isEmpty()) {
            others = null;
            return;
        }
        List<Service> concerned = readers.stream()
                .filter(service -> now < service.identities().lateLingerEnd()
                        || lingering(service).findAny().isPresent())
                .toList();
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
    }

    private static Stream<Member> lingering(Service service) {
        Members members = service.members();
        return members.all().size() == members.listed().size()
                ? Stream.empty()
                : members.all().stream().filter(member -> !member.listed() && !member.gone(service.now()));
    }

    private Stream<Listing> listings() {
        Stream<Listing> routed = registry.services().values().stream()
                .flatMap(service -> service.members().listed().stream()
                        .map(member -> new Listing(service.id(), RegisteredInstance.sourceOf(member))));
        return Stream.concat(routed, Objects.requireNonNullElse(others, List.<Listing>of()).stream());
    }

    private Map<String, Set<String>> servicesByAddress() {
        return listings()
                .collect(Collectors.groupingBy(
                        Listing::address, Collectors.mapping(Listing::service, Collectors.toSet())));
    }

    /** Ends the lingers whose address has changed hands. Call it whenever a list has changed. */
    public synchronized void review() {
        List<Member> lingering = registry.services().values().stream()
                .flatMap(LingerWatch::lingering)
                .toList();
        Map<String, Set<String>> byAddress = lingering.isEmpty() ? Map.of() : servicesByAddress();
        Map<Member, Set<String>> next = new HashMap<>();
        for (Member member : lingering) {
            Set<String> there = byAddress.getOrDefault(member.instance().address(), Set.of());
            next.put(member, aliases.getOrDefault(member, there));
            if (!aliases.getOrDefault(member, there).containsAll(there)) {
                member.vacate();
            }
        }
        aliases = next;
    }

    /** Looks for a pin's instance at the other gateways, and else at its address if it names one. Keep it off event loops. */
    void follow(Service service, Pin pin, Duration ttl) {
        RegisteredInstance instance = RegisteredInstance.atAddress(pin.instance(), service);
        if ((instance != null && servicesByAddress().containsKey(instance.address()))
                || hearsay.follow(service, pin, ttl)
                || instance == null) {
            return;
        }
        boolean searched = service.settings().readsWholeRegistry() && others != null;
        service.adopt(instance, pin, ttl, searched ? Service.Witness.REGISTRY : Service.Witness.PIN);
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
                            review();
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
