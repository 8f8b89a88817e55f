package dev.gatewaylb.ring.internal.actuate;

import dev.gatewaylb.ring.internal.cluster.Drain;
import dev.gatewaylb.ring.internal.cluster.Member;
import dev.gatewaylb.ring.internal.cluster.Service;
import dev.gatewaylb.ring.internal.route.RouteRegistry;
import dev.gatewaylb.ring.internal.store.DrainBoard;
import dev.gatewaylb.ring.internal.store.DrainBoard.Times;
import dev.gatewaylb.ring.internal.store.SharedPinStores;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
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
            follower.watch = redis.drains().watch(service.id(), follower);
        }
        return follower;
    }

    /** Whether every gateway has the instance's drain, as this one has it. */
    boolean shared(Service service, String instance) {
        return follower(service).isShared(instance);
    }

    /**
     * Drains the member here at once, and for every gateway as soon as Redis answers. It waits for one attempt at that.
     *
     * @param within null leaves the deadline of a drain that is under way
     */
    void drain(Service service, Member member, @Nullable Duration within) {
        long now = service.now();
        follower(service).add(member, new Times(now, within == null ? Times.NO_DEADLINE : now + within.toMillis()));
        if (redis != null) {
            redis.drains().share().join();
        }
    }

    /** False if the drain stands, because it is on the board and Redis did not answer. */
    boolean undrain(Service service, Member member) {
        boolean onBoard = follower(service).withdraw(member);
        return (redis != null
                        && redis.drains().undrain(service.id(), member.id()).join())
                || !onBoard;
    }

    /** A service that a refresh has just removed gets one that nothing else knows. */
    private Follower follower(Service service) {
        Follower follower = followers.get(service);
        if (follower == null) {
            follow();
        }
        return followers.getOrDefault(service, new Follower(service));
    }

    @Override
    public void close() {
        followers.values().forEach(Follower::stop);
    }

    /** The board calls it under the board's lock, so it has a lock of its own and never calls the board under that. */
    private static final class Follower implements DrainBoard.Follower {
        final Service service;
        volatile DrainBoard.@Nullable Watch watch;
        private final Map<Member, Times> local = new HashMap<>();
        private Map<String, Times> board = Map.of();

        Follower(Service service) {
            this.service = service;
        }

        @Override
        public boolean has(String instance) {
            return service.members().find(instance, service.now()) != null;
        }

        @Override
        public synchronized Map<String, Times> unshared() {
            return local.entrySet().stream()
                    .collect(Collectors.toMap(each -> each.getKey().id(), Map.Entry::getValue));
        }

        @Override
        public Map<String, Long> seen() {
            Map<String, Long> began = new HashMap<>();
            // Only a timeout makes it matter.
            if (!service.settings().drainTimeout().isZero()) {
                service.members()
                        .all()
                        .forEach(member -> member.drainingSince().ifPresent(at -> began.put(member.id(), at)));
            }
            return began;
        }

        @Override
        public synchronized void read(Map<String, Times> drained, Map<String, Long> seen) {
            seen.forEach((instance, began) -> {
                Member member = service.members().find(instance, service.now());
                if (member != null && began < member.drainingSince().orElse(began)) {
                    service.drainingSince(member, began);
                }
            });
            if (!drained.equals(board) || !local.isEmpty()) {
                board = drained;
                // Once the board has a drain, the board alone decides when it ends.
                local.entrySet()
                        .removeIf(each -> covers(drained.get(each.getKey().id()), each.getValue()));
                apply();
            }
        }

        private static boolean covers(@Nullable Times shared, Times wanted) {
            return shared != null && (wanted.deadline() == Times.NO_DEADLINE || wanted.equals(shared));
        }

        synchronized boolean isShared(String instance) {
            Times shared = board.get(instance);
            return shared != null && covers(shared, unshared().getOrDefault(instance, shared));
        }

        synchronized void add(Member member, Times times) {
            // Sent even if the board seems to have it: another gateway may just have undrained.
            local.merge(member, times, (current, wanted) -> covers(current, wanted) ? current : wanted);
            apply();
        }

        /** Ends what only this gateway knows, and says whether the board has a drain as well. */
        synchronized boolean withdraw(Member member) {
            local.remove(member);
            apply();
            return board.containsKey(member.id());
        }

        synchronized void apply() {
            Collection<Member> members = service.members().all();
            local.keySet().removeIf(member -> !members.contains(member));
            for (Member member : members) {
                Times shared = board.get(member.id());
                Times own = local.get(member);
                Times times = own == null || covers(shared, own) ? shared : own;
                if (times != null) {
                    long deadline = times.deadline() == Times.NO_DEADLINE ? Drain.NO_DEADLINE : times.deadline();
                    service.drain(member, new Drain(times.began(), deadline));
                } else if (member.drained()) {
                    service.drain(member, null);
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
