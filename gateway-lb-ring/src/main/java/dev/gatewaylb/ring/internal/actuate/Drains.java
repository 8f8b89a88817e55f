package dev.gatewaylb.ring.internal.actuate;

import dev.gatewaylb.ring.internal.cluster.Drain;
import dev.gatewaylb.ring.internal.cluster.Member;
import dev.gatewaylb.ring.internal.cluster.Service;
import dev.gatewaylb.ring.internal.route.RouteRegistry;
import dev.gatewaylb.ring.internal.store.DrainBoard;
import dev.gatewaylb.ring.internal.store.SharedPinStores;
import java.util.Collection;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Operators' drains: those on the board in Redis, and those that only this gateway knows. It needs no Actuator, because
 * a gateway must follow the board whether or not it has the endpoint.
 */
public final class Drains implements AutoCloseable {

    private final RouteRegistry rings;
    private final @Nullable SharedPinStores redis;
    private final Map<Service, Follower> followers = new ConcurrentHashMap<>();

    private Drains(RouteRegistry rings, @Nullable SharedPinStores redis) {
        this.rings = rings;
        this.redis = redis;
    }

    public static Drains following(RouteRegistry rings, @Nullable SharedPinStores redis) {
        Drains drains = new Drains(rings, redis);
        rings.onChange(drains::follow);
        drains.follow();
        return drains;
    }

    private synchronized void follow() {
        Set<Service> services = new HashSet<>(rings.services().values());
        followers.values().removeIf(follower -> {
            boolean gone = !services.contains(follower.service);
            if (gone) {
                follower.stop();
            }
            return gone;
        });
        services.forEach(
                service -> followers.computeIfAbsent(service, this::start).apply());
    }

    private Follower start(Service service) {
        Follower follower = new Follower(service);
        if (redis != null) {
            follower.watch = redis.drains()
                    .watch(
                            service.id(),
                            id -> service.members().find(id, rings.clock().millis()) != null,
                            follower::boardChanged);
        }
        return follower;
    }

    boolean hasRedis() {
        return redis != null && redis.inUse();
    }

    /** Whether the instance is drained for every gateway. */
    boolean shared(Service service, String instance) {
        Follower follower = followers.get(service);
        return follower != null && follower.shared.contains(instance);
    }

    /**
     * Tells every gateway if Redis answers, and waits for that; else changes this one alone.
     *
     * @return whether Redis has the change
     */
    boolean set(Service service, Member member, boolean drained) {
        boolean told = redis != null
                && redis.drains().set(service.id(), member.id(), drained).join();
        follow();
        Follower follower = followers.get(service);
        if (follower != null) {
            follower.setLocal(member, drained && !told);
        }
        return told;
    }

    @Override
    public void close() {
        followers.values().forEach(Follower::stop);
    }

    /** The board calls it under the board's lock, so it has a lock of its own and never calls the board under that. */
    private static final class Follower {
        final Service service;
        final Set<Member> local = new HashSet<>();
        volatile Set<String> shared = Set.of();
        volatile DrainBoard.@Nullable Watch watch;

        Follower(Service service) {
            this.service = service;
        }

        synchronized void boardChanged(Set<String> drained) {
            shared = drained;
            apply();
        }

        synchronized void setLocal(Member member, boolean drained) {
            if (drained) {
                local.add(member);
            } else {
                local.remove(member);
            }
            apply();
        }

        /** Once the board has a drain, the board alone decides when it ends. */
        synchronized void apply() {
            Collection<Member> members = service.members().all();
            local.removeIf(member -> shared.contains(member.id()) || !members.contains(member));
            for (Member member : members) {
                boolean drained = shared.contains(member.id()) || local.contains(member);
                if (member.drained() != drained) {
                    service.drain(member, drained ? new Drain(service.now(), Drain.NO_DEADLINE) : null);
                }
            }
        }

        void stop() {
            DrainBoard.Watch open = watch;
            if (open != null) {
                open.close();
            }
        }
    }
}
