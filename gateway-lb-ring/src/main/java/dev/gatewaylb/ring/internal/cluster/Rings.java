package dev.gatewaylb.ring.internal.cluster;

import static java.util.Objects.requireNonNull;

import dev.gatewaylb.ring.internal.RingClock;
import dev.gatewaylb.ring.internal.store.ManagedPinStore;
import dev.gatewaylb.ring.internal.store.MemoryPinStore;
import dev.gatewaylb.ring.internal.store.SharedPinStores;
import java.time.Duration;
import java.time.InstantSource;
import java.util.Collection;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Function;
import java.util.function.Supplier;

/** Every service, group and route that this process balances. */
public final class Rings implements AutoCloseable {

    private record GroupId(String service, String name, Sticky sticky) {
        static GroupId of(RouteSpec spec) {
            return new GroupId(spec.service(), spec.group(), spec.sticky());
        }
    }

    private final RingClock clock;
    private final int shards;
    private final Supplier<SharedPinStores> shared;
    private final List<Runnable> listeners = new CopyOnWriteArrayList<>();

    private volatile Map<String, Service> services = Map.of();
    private volatile Map<GroupId, Group> groups = Map.of();
    private volatile Map<String, RingRoute> routes = Map.of();

    /** {@code shared} is asked only for a route with {@code sticky: redis}. */
    public Rings(InstantSource clock, int shards, Supplier<SharedPinStores> shared) {
        this.clock = new RingClock(clock);
        this.shards = shards;
        this.shared = shared;
    }

    public RingClock clock() {
        return clock;
    }

    public int shards() {
        return shards;
    }

    /** By service id. */
    public Map<String, Service> services() {
        return services;
    }

    public Collection<Group> groups() {
        return groups.values();
    }

    /** By {@link RouteSpec#name()}. */
    public Map<String, RingRoute> routes() {
        return routes;
    }

    /** Calls the listener, which must not block, after the routes or a service's members have changed. */
    public void onChange(Runnable listener) {
        listeners.add(listener);
    }

    /**
     * Replaces all routes. A service or group that is still named keeps its state; the others are freed.
     *
     * @param specs with distinct names, and agreeing on the settings of each group
     */
    public synchronized void install(Collection<RouteSpec> specs, Function<String, ServiceSettings> settings) {
        Map<String, Service> nextServices = new TreeMap<>();
        Map<GroupId, Group> nextGroups = new LinkedHashMap<>();
        Map<String, RingRoute> nextRoutes = new LinkedHashMap<>();
        for (RouteSpec spec : specs) {
            Service service = nextServices.computeIfAbsent(spec.service(), id -> service(id, settings.apply(id)));
            Group group = nextGroups.computeIfAbsent(GroupId.of(spec), id -> group(service, spec));
            RingRoute previous = routes.get(spec.name());
            boolean same = previous != null && previous.spec().equals(spec);
            nextRoutes.put(spec.name(), same ? requireNonNull(previous) : new RingRoute(spec, group, previous));
        }
        Map<GroupId, Group> oldGroups = groups;
        boolean changed = !nextRoutes.equals(routes);
        services = Collections.unmodifiableMap(nextServices);
        groups = Collections.unmodifiableMap(nextGroups);
        routes = Collections.unmodifiableMap(nextRoutes);
        oldGroups.forEach((id, group) -> {
            if (!nextGroups.containsKey(id)) {
                group.close();
            }
        });
        if (changed) {
            changed();
        }
    }

    private Service service(String id, ServiceSettings settings) {
        Service service = services.get(id);
        if (service == null) {
            return new Service(id, settings, clock, this::changed);
        }
        service.configure(settings);
        return service;
    }

    private Group group(Service service, RouteSpec spec) {
        Group group = groups.get(GroupId.of(spec));
        if (group != null) {
            group.configure(spec);
            return group;
        }
        return switch (spec.sticky()) {
            case NONE -> new Group(service, spec, null, Duration.ZERO);
            case MEMORY, COOKIE ->
                new Group(service, spec, new MemoryPinStore(shards, spec.ttl(), spec.maxPins(), clock), Duration.ZERO);
            case REDIS -> {
                SharedPinStores stores = shared.get();
                ManagedPinStore store = stores.open(spec.service(), spec.group(), spec.ttl(), spec.maxPins());
                yield new Group(service, spec, store, stores.timeout());
            }
        };
    }

    private void changed() {
        listeners.forEach(Runnable::run);
    }

    /** Renews the pins of open streams. Call it several times within the shortest ttl. */
    public void renewStreams() {
        groups.values().forEach(Group::renewStreams);
    }

    /** Frees what has expired and logs what time has changed. Call it about once a second, off event loops. */
    public void maintain() {
        services.values().forEach(Service::maintain);
        groups.values().forEach(Group::maintain);
    }

    @Override
    public void close() {
        groups.values().forEach(Group::close);
    }
}
