package dev.gatewaylb.ring.internal.cluster;

import dev.gatewaylb.ring.internal.RingClock;
import dev.gatewaylb.ring.internal.placement.Placement;
import dev.gatewaylb.ring.pin.Pin;
import java.time.Duration;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiFunction;
import java.util.function.BooleanSupplier;
import java.util.stream.Collectors;

/**
 * One service's members. Changes to them are applied one at a time, and publish an immutable {@link Members}. Requests
 * read that, and never take this object's lock.
 */
public final class Service {

    private final String id;
    private final RingClock clock;
    private final Runnable onChange;
    private final ChangeLog log;
    private final Identities identities = new Identities(this);
    private final Rollout rollout = new Rollout();
    private final OutlierDetector outliers;
    private final Object admission = new Object();
    private final CompletableFuture<Void> known = new CompletableFuture<>();

    private volatile ServiceSettings settings;
    private volatile Members members;
    private volatile boolean forcesTls;
    private volatile boolean checksHealth;
    private volatile BiFunction<Pin, Duration, CompletableFuture<Void>> catchUp =
            (pin, ttl) -> CompletableFuture.completedFuture(null);
    private ServiceSettings placedWith;

    public Service(String id, ServiceSettings settings, RingClock clock, Runnable onChange) {
        this.id = id;
        this.settings = settings;
        this.placedWith = settings;
        this.clock = clock;
        this.onChange = onChange;
        this.log = new ChangeLog(id);
        this.members = new Members(this, settings.place(Map.of(), null), Map.of(), Map.of());
        this.outliers = new OutlierDetector(this);
    }

    public String id() {
        return id;
    }

    public ServiceSettings settings() {
        return settings;
    }

    public Members members() {
        return members;
    }

    public Identities identities() {
        return identities;
    }

    public OutlierDetector outliers() {
        return outliers;
    }

    public RingClock clock() {
        return clock;
    }

    public long now() {
        return clock.millis();
    }

    /** Discovery completes it when the registry has first answered or failed. */
    public CompletableFuture<Void> known() {
        return known;
    }

    /** The lock to hold from deciding to counting a request, where a bound on load or sessions must hold exactly. */
    public Object admission() {
        return admission;
    }

    /** When the owners of keys last changed, in epoch milliseconds. Read it after {@link #members()}. */
    public long changedAt() {
        return rollout.changedAt();
    }

    /**
     * Takes a list that the registry gave at {@code answeredAt}. It may build a ring: keep it off event loops.
     *
     * @return whether it built one
     * @throws IllegalArgumentException if the list is too large to place, and nothing has changed
     */
    public boolean update(Collection<? extends Instance> instances, long answeredAt) {
        Placement before = members.placement();
        change(() -> apply(distinct(instances), answeredAt));
        return !members.placement().equals(before);
    }

    /** Of two entries with one identity, every gateway must keep the same one, whatever its list's order. */
    private static Map<String, Instance> distinct(Collection<? extends Instance> instances) {
        Comparator<Instance> preferred = Comparator.comparing(Instance::draining)
                .thenComparing(Instance::address)
                .thenComparingDouble(Instance::weight);
        Map<String, Instance> byId = new HashMap<>();
        instances.forEach(each -> byId.merge(each.id(), each, (a, b) -> preferred.compare(a, b) <= 0 ? a : b));
        return byId;
    }

    private boolean apply(Map<String, Instance> instances, long answeredAt) {
        Map<String, Double> weights = new HashMap<>();
        instances.forEach((name, instance) -> weights.put(name, instance.weight()));
        Members before = members;
        boolean rebuild = !weights.equals(before.weights()) || !settings.placesLike(placedWith);
        Placement placement = rebuild ? settings.place(weights, before.placement()) : before.placement();
        placedWith = settings;

        long now = now();
        // The instances in the first list were running before this gateway started, so they need no warm-up.
        boolean warm = identities.firstList() == 0;
        Map<String, Member> byId = before.copy();
        boolean changed = rebuild;
        for (Instance instance : instances.values()) {
            Member member = identities.recordOf(instance);
            Presence was = member.presence();
            member.changePresence(next -> next.list(instance, settings, warm, now));
            byId.put(member.id(), member);
            changed |= !was.instance.address().equals(instance.address())
                    || !Objects.equals(was.version, member.version())
                    || !Objects.equals(was.instance.maxSessions(), instance.maxSessions());
        }
        if (changed) {
            publish(placement, weights, byId);
        }
        if (rebuild) {
            log.membership(before, members);
        }
        identities.listed(answeredAt, instances.isEmpty(), now);

        // A member leaves the ring before it counts as gone, so that no request is sent to one that is gone.
        Set<String> taken = byId.size() == instances.size()
                ? Set.of()
                : instances.values().stream().map(Instance::address).collect(Collectors.toSet());
        for (Member member : byId.values()) {
            if (member.listed() && !instances.containsKey(member.id())) {
                member.changePresence(next -> next.leave(settings, now));
            }
            if (!member.listed() && taken.contains(member.instance().address())) {
                member.vacate();
            }
        }
        return review() || changed;
    }

    /** Who says that an instance which is not listed here is at its address. */
    public enum Witness {
        /** Only the pin, which names the address. */
        PIN,
        /** The pin, and the whole registry gives the address to no other service. */
        REGISTRY,
        /** Another gateway, which has the instance now. */
        GATEWAY
    }

    /** Lets an instance linger here that a pin from another gateway names. Keep it off event loops. */
    public void adopt(Instance instance, Pin pin, Duration ttl, Witness witness) {
        change(() -> {
            boolean known = identities.find(instance.id()) != null;
            boolean news = witness == Witness.GATEWAY && !known;
            if (members.find(instance.id(), now()) != null || !(news || identities.mayLack(pin, ttl))) {
                return false;
            }
            long dueBy = Math.max(
                    identities.dueBy(pin, ttl), news ? now() + settings.linger().toMillis() : 0);
            // Another application may have the address by now, if it was vacated or was in use before this gateway
            // started.
            long doubted =
                    witness != Witness.PIN ? Long.MIN_VALUE : known ? Presence.NEVER : identities.firstList() - 1;
            Member member = identities.recordOf(instance);
            member.changePresence(next -> next.adopt(instance, pin.created(), dueBy, doubted));
            Map<String, Member> byId = members.copy();
            byId.put(member.id(), member);
            publish(members.placement(), members.weights(), byId);
            return true;
        });
    }

    /** Notices what time alone has changed. */
    public void maintain() {
        change(this::review);
    }

    /** A changed placement takes effect with the registry's next answer, and all else at once. */
    public synchronized void configure(ServiceSettings latest) {
        if (!latest.equals(settings)) {
            settings = latest;
            members.all().forEach(Member::configure);
            publish(members.placement(), members.weights(), members.copy());
        }
    }

    private void change(BooleanSupplier event) {
        boolean changed;
        synchronized (this) {
            changed = event.getAsBoolean();
        }
        if (changed) {
            onChange.run();
        }
    }

    /** A member that is gone stays in sight while it has requests in flight. */
    private boolean review() {
        long now = now();
        rollout.review(members, now);
        if (members.all().stream().noneMatch(member -> member.gone(now) && member.inFlight() == 0)) {
            return false;
        }
        Map<String, Member> staying = members.copy();
        staying.values().removeIf(member -> member.gone(now) && member.inFlight() == 0);
        publish(members.placement(), members.weights(), staying);
        identities.prune(staying);
        return true;
    }

    private void publish(Placement placement, Map<String, Double> weights, Map<String, Member> byId) {
        Members next = new Members(this, placement, weights, byId);
        rollout.review(next, now());
        members = next;
    }

    /** Sets how to look for the instance that a pin names and this gateway lacks. The future must be bounded. */
    public void onUnknownInstance(BiFunction<Pin, Duration, CompletableFuture<Void>> lookFor) {
        catchUp = lookFor;
    }

    /** Completes once discovery has looked for the pin's instance, or that has taken too long. */
    public CompletableFuture<Void> lookFor(Pin pin, Duration ttl) {
        return catchUp.apply(pin, ttl);
    }

    /** Says that the application checks health, and so leaves out the members that it has no verdict on. */
    public void expectHealthChecks() {
        checksHealth = true;
    }

    boolean checksHealth() {
        return checksHealth;
    }

    /** Whether a route sends to its instances over TLS, whatever the registry says of them. Probes must do the same. */
    public boolean forcesTls() {
        return forcesTls;
    }

    public void forceTls() {
        forcesTls = true;
    }

    ChangeLog log() {
        return log;
    }
}
