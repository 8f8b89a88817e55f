package dev.gatewaylb.ring.internal.route;

import dev.gatewaylb.ring.internal.cluster.Drain;
import dev.gatewaylb.ring.internal.cluster.Member;
import dev.gatewaylb.ring.internal.cluster.Service;
import dev.gatewaylb.ring.internal.store.DrainBoard;
import dev.gatewaylb.ring.internal.store.DrainBoard.Times;
import dev.gatewaylb.ring.internal.store.Sharing;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Operators' drains: those on the board that gateways share, and those that only this gateway knows. */
public final class Drains implements AutoCloseable {

    private final RouteRegistry rings;
    private volatile @Nullable DrainBoard board;
    private final Map<Service, Follower> followers = new ConcurrentHashMap<>();

    private Drains(RouteRegistry rings) {
        this.rings = rings;
    }

    public static Drains following(RouteRegistry rings) {
        Drains drains = new Drains(rings);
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
        Sharing sharing = services.isEmpty() ? null : rings.sharing();
        board = sharing == null ? null : sharing.drains();
        for (Service service : services) {
            Follower follower = followers.computeIfAbsent(service, Follower::new);
            follower.follow(board);
            follower.apply();
        }
    }

    /** Whether every gateway has the instance's drain, as this one has it. */
    public boolean shared(Service service, String instance) {
        DrainBoard current = board;
        return current != null && current.reachesAll() && follower(service).isShared(instance);
    }

    /**
     * Drains the member here at once, and for every gateway as soon as they can be reached. It waits for one attempt at that.
     *
     * @param within null leaves the deadline of a drain that is under way
     */
    public void drain(Service service, Member member, @Nullable Duration within) {
        long now = service.now();
        follower(service).add(member, new Times(now, within == null ? Times.NO_DEADLINE : now + within.toMillis()));
        DrainBoard current = board;
        if (current != null) {
            current.share().join();
        }
    }

    /** False if the drain stands, because it is on the board and Redis did not answer. */
    public boolean undrain(Service service, Member member) {
        boolean onBoard = follower(service).withdraw(member);
        DrainBoard current = board;
        return (current != null && current.undrain(service.id(), member.id()).join()) || !onBoard;
    }

    /** The service's follower. For a service that a refresh has just removed, it is a throwaway. */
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
        private volatile DrainBoard.@Nullable Watch watch;
        private @Nullable DrainBoard followed;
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
            // When a drain began matters only under drain-timeout.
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
                    member.drainingSince(began);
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
                    member.drain(new Drain(times.began(), deadline));
                } else if (member.drained()) {
                    member.drain(null);
                }
            }
        }

        /** The lock of {@link Drains} is held. */
        void follow(@Nullable DrainBoard next) {
            if (!Objects.equals(next, followed)) {
                stop();
                followed = next;
                watch = next == null ? null : next.watch(service.id(), this);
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
