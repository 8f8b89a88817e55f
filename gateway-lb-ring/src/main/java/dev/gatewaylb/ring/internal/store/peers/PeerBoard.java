package dev.gatewaylb.ring.internal.store.peers;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.gatewaylb.ring.internal.RingClock;
import dev.gatewaylb.ring.internal.store.DrainBoard;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * The drains, as orders that every gateway repeats in its {@link Status}. Of two orders about one instance the later stands.
 * Each gateway keeps their times by its own clock.
 */
final class PeerBoard implements DrainBoard {

    private static final long LEASE = Duration.ofMinutes(10).toMillis();

    /** A smaller difference between two clocks is taken for the time that a message took. */
    private static final long TOLERANCE = 1_000;

    record Target(String service, String instance) {}

    /** A drain or an undrain. {@code stamp} grows with each order about its instance. */
    record Order(long stamp, boolean drains, Times times) {

        boolean follows(@Nullable Order other) {
            return other == null || stamp > other.stamp || (stamp == other.stamp && drains && !other.drains);
        }
    }

    private record Watcher(String service, Follower follower) {}

    private final Supplier<@Nullable Peers> running;
    private final Supplier<RingClock> clock;
    private final List<Watcher> watchers = new CopyOnWriteArrayList<>();
    private final Map<Target, Order> orders = new HashMap<>();

    /** When each order's instance was last here. */
    private final Map<Target, Long> wantedAt = new HashMap<>();

    PeerBoard(Supplier<@Nullable Peers> running, Supplier<RingClock> clock) {
        this.running = running;
        this.clock = clock;
    }

    @Override
    public CompletableFuture<Boolean> share() {
        Peers peers = running.get();
        return peers == null || !peers.isOpen() ? completedFuture(false) : peers.tellStatus();
    }

    /** An undrain applies here at once. A gateway that is away hears of it when it returns. */
    @Override
    public CompletableFuture<Boolean> undrain(String service, String instance) {
        synchronized (this) {
            give(new Target(service, instance), false, new Times(0, Times.NO_DEADLINE));
            publish(Map.of());
        }
        return share().thenApply(told -> true);
    }

    @Override
    public boolean reachesAll() {
        Peers peers = running.get();
        return peers != null && peers.fleet.isWhole();
    }

    @Override
    public synchronized Watch watch(String service, Follower follower) {
        Watcher watcher = new Watcher(service, follower);
        watchers.add(watcher);
        publish(Map.of());
        return () -> watchers.remove(watcher);
    }

    private void give(Target target, boolean drains, Times times) {
        Order before = orders.get(target);
        orders.put(target, new Order(Math.max(now(), before == null ? 0 : before.stamp() + 1), drains, times));
    }

    /** Takes this gateway's new drains, and returns the orders about the instances that it has. */
    synchronized Map<Target, Order> orders() {
        Map<Target, Order> told = new HashMap<>();
        for (Watcher watcher : watchers) {
            watcher.follower().unshared().forEach((instance, times) -> {
                Target target = new Target(watcher.service(), instance);
                Order before = orders.get(target);
                give(
                        target,
                        true,
                        before != null && before.drains() && times.deadline() == Times.NO_DEADLINE
                                ? before.times()
                                : times);
            });
            orders.forEach((target, order) -> {
                if (target.service().equals(watcher.service())
                        && watcher.follower().has(target.instance())) {
                    told.put(target, order);
                    wantedAt.put(target, now());
                }
            });
        }
        orders.keySet().removeIf(target -> now() - wantedAt.computeIfAbsent(target, same -> now()) > LEASE);
        wantedAt.keySet().retainAll(orders.keySet());
        publish(Map.of());
        return told;
    }

    Map<Target, Long> seen() {
        Map<Target, Long> seen = new HashMap<>();
        watchers.forEach(watcher -> watcher.follower()
                .seen()
                .forEach((instance, began) -> seen.put(new Target(watcher.service(), instance), began)));
        return seen;
    }

    synchronized void heard(Status status) {
        long difference = now() - status.now();
        long offset = Math.abs(difference) < TOLERANCE ? 0 : difference;
        status.orders().forEach((target, order) -> {
            if (order.follows(orders.get(target))) {
                Times times = order.times();
                long deadline = times.deadline() == Times.NO_DEADLINE ? Times.NO_DEADLINE : times.deadline() + offset;
                orders.put(
                        target, new Order(order.stamp(), order.drains(), new Times(times.began() + offset, deadline)));
            }
        });
        Map<Target, Long> seen = new HashMap<>(status.seen());
        // Rounded up, or the time that messages take would move a start ever earlier.
        seen.replaceAll((target, began) -> began + (offset == 0 ? 0 : offset + TOLERANCE));
        publish(seen);
    }

    /**
     * Called when the gateway leaves its peers. It ends the shared drains here, since no undrain could reach them any
     * more.
     */
    synchronized void clear() {
        orders.clear();
        publish(Map.of());
    }

    private void publish(Map<Target, Long> seen) {
        Map<Target, Times> drained = new HashMap<>();
        orders.forEach((target, order) -> {
            if (order.drains()) {
                drained.put(target, order.times());
            }
        });
        watchers.forEach(
                watcher -> watcher.follower().read(of(watcher.service(), drained), of(watcher.service(), seen)));
    }

    private static <T> Map<String, T> of(String service, Map<Target, T> all) {
        return all.entrySet().stream()
                .filter(each -> each.getKey().service().equals(service))
                .collect(Collectors.toMap(each -> each.getKey().instance(), Map.Entry::getValue));
    }

    private long now() {
        return clock.get().millis();
    }
}
