package dev.gatewaylb.ring.internal.route;

import static java.util.Objects.requireNonNull;

import dev.gatewaylb.ring.internal.affinity.Affinity;
import dev.gatewaylb.ring.internal.affinity.Group;
import dev.gatewaylb.ring.internal.cluster.Member;
import dev.gatewaylb.ring.internal.cluster.Query;
import dev.gatewaylb.ring.internal.cluster.Service;
import dev.gatewaylb.ring.internal.cluster.ServiceSettings;
import dev.gatewaylb.ring.internal.store.PinTable;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.ToIntFunction;

/** Counts the live sessions on each of a service's instances, over its groups and all gateways. It outlives refreshes. */
public final class Seats {

    private static final long LONGEST_WAIT = Duration.ofSeconds(2).toNanos();

    private final Service service;
    private volatile List<Group> groups = List.of();

    /**
     * The end of the queue of requests that wait for a seat. The gateway's connections and the longest wait bound its
     * length.
     */
    private CompletableFuture<?> turn = CompletableFuture.completedFuture(null);

    Seats(Service service) {
        this.service = service;
    }

    /** @throws IllegalArgumentException if the route cannot do what the service's settings ask */
    static void check(RouteConfig route, Affinity affinity, ServiceSettings service) {
        String setting = service.leastSessions() ? "placement: least-sessions" : "max-sessions";
        String elsewhere = ", or set that only for other services, under gateway.ring.services";
        if (!service.needsCounts()) {
            return;
        } else if (!counts(route, affinity)) {
            throw new IllegalArgumentException(
                    route.learn() != null
                                    && affinity.holder().stored()
                                    && !route.sticky().isBean()
                            ? "with both learn and key a session has two pins, which " + setting
                                    + " would count twice; leave key out" + elsewhere
                            : "sticky: " + route.sticky() + " cannot count sessions, as " + setting
                                    + " needs; use sticky: auto" + elsewhere);
        } else if (service.leastSessions() && !route.rebalance().isZero()) {
            throw new IllegalArgumentException(
                    "rebalance moves keys to the ring's owners, which undoes " + setting + "; drop one of them");
        }
    }

    static boolean counts(RouteConfig route, Affinity affinity) {
        return affinity.holder().stored()
                && !route.sticky().isBean()
                && (route.learn() == null || route.key().sources().isEmpty());
    }

    void countIn(List<Group> all) {
        groups = all.stream()
                .filter(group -> group.service().equals(service) && group.store() != null)
                .toList();
    }

    /** As this gateway knows them. It takes no lock, and visits no pin. */
    public int sessions(Member member) {
        int sessions = member.reserved().get();
        for (Group group : groups) {
            sessions += table(group).pinsOn(member.id());
        }
        return sessions;
    }

    /** What a decision on this route goes by, without asking anyone. */
    public Query.Seating seating(Route route) {
        return seating(route, this::sessions);
    }

    /** While pins cannot be shared, only the ring lets gateways agree. */
    private Query.Seating seating(Route route, ToIntFunction<Member> sessions) {
        return new Query.Seating(
                sessions,
                service.settings().leastSessions() && table(route.group()).isInStep());
    }

    /**
     * Runs a decision that takes a seat. Under a limit that gateways share, it first asks for their counts, and a gateway
     * writes one pin at a time. So racing gateways pass the limit by one each at most.
     *
     * @param pins whether the decision writes a pin before its future completes
     * @param tooLate the result if its turn does not come in time
     */
    public <T> CompletableFuture<T> take(
            Route route, boolean pins, Function<Query.Seating, CompletableFuture<T>> decision, T tooLate) {
        if (!service.members().limited() || !route.group().holder().shared()) {
            return decision.apply(seating(route));
        } else if (!pins) {
            return ask(route).thenCompose(decision);
        }
        long since = service.clock().nanos();
        synchronized (service.admission()) {
            CompletableFuture<T> own = turn.handle(
                            (result, error) -> service.clock().nanos() - since > LONGEST_WAIT)
                    .thenCompose(late -> late
                            ? CompletableFuture.completedFuture(tooLate)
                            : ask(route).thenCompose(decision));
            turn = own;
            return own;
        }
    }

    private CompletableFuture<Query.Seating> ask(Route route) {
        CompletableFuture<ToIntFunction<Member>> sum =
                CompletableFuture.completedFuture(member -> member.reserved().get());
        for (Group group : groups) {
            // Skip the other groups while they are empty, as former groups nearly always are.
            if (group.equals(route.group()) || !table(group).isEmptyEverywhere()) {
                sum = sum.thenCombine(
                        table(group).count(route.affinity().timeout()),
                        (others, pins) -> member -> others.applyAsInt(member) + pins.applyAsInt(member.id()));
            }
        }
        return sum.thenApply(sessions -> seating(route, sessions));
    }

    private static PinTable table(Group group) {
        return requireNonNull(group.store());
    }
}
