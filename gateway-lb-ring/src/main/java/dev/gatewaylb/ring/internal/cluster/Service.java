package dev.gatewaylb.ring.internal.cluster;

import dev.gatewaylb.ring.internal.Printable;
import dev.gatewaylb.ring.internal.RingClock;
import dev.gatewaylb.ring.internal.placement.Placement;
import dev.gatewaylb.ring.pin.Pin;
import java.time.Duration;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One service's members. Updates are serialized and publish an immutable {@link Members}; requests read that and never
 * take this object's lock.
 */
public final class Service {

    private static final long LONGEST_OMISSION = 60_000;

    private final String id;
    private final RingClock clock;
    private final Runnable onChange;
    private final ChangeLog log;
    private final Departures departures = new Departures();
    private final Rollout rollout = new Rollout();
    private final Identities identities = new Identities();
    private final OutlierDetector outliers;

    /** Members that are gone, and still have requests in flight. */
    private final Set<Member> finishing = ConcurrentHashMap.newKeySet();

    private final Object admission = new Object();
    private final CompletableFuture<Void> known = new CompletableFuture<>();
    private final AtomicLong rebuilds = new AtomicLong();
    private final AtomicLong refusedLists = new AtomicLong();
    private final AtomicLong registryErrors = new AtomicLong();

    private volatile ServiceSettings settings;
    private volatile Members members;

    private volatile long firstList;
    private volatile long builtAt;
    private volatile boolean forcesTls;
    private volatile boolean registryFailing;

    private volatile boolean checksHealth;
    private volatile @Nullable Long emptySince;
    private volatile Function<String, CompletableFuture<Void>> catchUp = id -> CompletableFuture.completedFuture(null);
    private volatile Function<String, CompletableFuture<Void>> lateLinger = catchUp;

    private ServiceSettings placedWith;
    private @Nullable Map<String, Double> refused;

    public Service(String id, ServiceSettings settings, RingClock clock, Runnable onChange) {
        this.id = id;
        this.settings = settings;
        this.placedWith = settings;
        this.clock = clock;
        this.onChange = onChange;
        this.log = new ChangeLog(id);
        this.members = new Members(settings.place(Map.of(), null), Map.of(), Map.of(), departures, settings.split());
        this.outliers = new OutlierDetector(this, log);
    }

    public String id() {
        return id;
    }

    public ServiceSettings settings() {
        return settings;
    }

    public Identities identities() {
        return identities;
    }

    public Members members() {
        return members;
    }

    /** Completes when the registry has first answered or failed. */
    public CompletableFuture<Void> known() {
        return known;
    }

    /** When the registry last answered, in epoch milliseconds; 0 if never. */
    public long lastAnswer() {
        return departures.lastAnswer;
    }

    /** When the ring was built, in epoch milliseconds; 0 if never. */
    public long builtAt() {
        return builtAt;
    }

    /** When the owners of keys last changed, in epoch milliseconds. Read it after {@link #members()}. */
    public long changedAt() {
        return rollout.changedAt();
    }

    public long rebuilds() {
        return rebuilds.get();
    }

    /** How many lists were too large to place. */
    public long refusedLists() {
        return refusedLists.get();
    }

    public long registryErrors() {
        return registryErrors.get();
    }

    /** Whether the latest read failed. */
    public boolean registryFailing() {
        return registryFailing;
    }

    /** A sum, so that a request need not write a count that all cores share. */
    public int inFlight() {
        return Stream.concat(members.all().stream(), finishing.stream())
                .distinct()
                .mapToInt(Member::inFlight)
                .sum();
    }

    /** The lock to hold from deciding to counting a request, where a load bound must hold exactly. */
    public Object admission() {
        return admission;
    }

    /** Whether the registry says "no instances" and is not believed yet. */
    public boolean doubtsEmpty() {
        return emptySince != null;
    }

    /** Takes the registry's answer. It may build a ring: keep it off event loops. */
    public void update(Collection<? extends Instance> instances) {
        update(instances, clock.millis());
    }

    /** For a list that the registry itself gave at {@code answeredAt}. */
    public void update(Collection<? extends Instance> instances, long answeredAt) {
        boolean changed;
        synchronized (this) {
            long now = clock.millis();
            changed = believes(instances, now) && apply(distinct(instances), now);
            departures.lastAnswer = answeredAt;
            registryFailing = false;
        }
        if (changed) {
            onChange.run();
        }
    }

    /** A failure is not an empty service: the ring stays. */
    public void registryFailed() {
        registryErrors.incrementAndGet();
        registryFailing = true;
        emptySince = null;
    }

    /** Lets the requests go that wait for the first list. */
    public void markKnown() {
        known.complete(null);
    }

    /** Sets how to look for an instance that a pin names and this gateway lacks. The future must be bounded. */
    public void onUnknownInstance(Function<String, CompletableFuture<Void>> catchUp) {
        this.catchUp = catchUp;
    }

    /** An operator's drain, which lasts as long as the member; null ends it. */
    public void drain(Member member, @Nullable Drain drain) {
        member.retirement.requested = drain;
        reviewDrain(member);
    }

    /** Takes another gateway's word that the registry or the split has drained the member for longer than this one saw. */
    public void drainingSince(Member member, long began) {
        member.retirement.declaredAt(began);
        reviewDrain(member);
    }

    private void reviewDrain(Member member) {
        long now = clock.millis();
        member.retirement.review(member, settings.drainTimeout(), now);
        log.state(member, now);
    }

    /** Says that the application checks health, and so leaves out the members that it has no verdict on. */
    public void expectHealthChecks() {
        checksHealth = true;
    }

    /** The verdict of the application's active health check; null for none. */
    public void healthChecked(Member member, @Nullable Boolean healthy) {
        member.setVerdict(healthy);
        log.state(member, clock.millis());
    }

    private boolean believes(Collection<? extends Instance> instances, long now) {
        if (instances.isEmpty() && !members.listed().isEmpty()) {
            Long since = emptySince;
            long first = since == null ? now : since;
            if (now - first < settings.emptyGrace().toMillis()) {
                emptySince = first;
                return false;
            }
        }
        emptySince = null;
        return true;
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

    private boolean apply(Map<String, Instance> instances, long now) {
        Map<String, Double> weights = new HashMap<>();
        instances.forEach((name, instance) -> weights.put(name, instance.weight()));
        Members before = members;
        ServiceSettings current = settings;
        boolean rebuild = !weights.equals(before.weights()) || !current.placesLike(placedWith);
        Placement placement = rebuild ? place(weights, current) : before.placement();
        if (placement == null) {
            return false;
        }
        boolean moved = false;
        boolean relabelled = false;
        for (Member member : before.all()) {
            Instance latest = instances.get(member.id());
            moved |= latest != null && member.update(latest);
            relabelled |= member.readVersion(current.split());
        }
        if (rebuild) {
            swap(placement, weights, instances, now);
            log.membership(before, members, now);
        } else if (relabelled) {
            republish(all(), now);
        }
        if (members.all().size() > instances.size()) {
            Set<String> taken =
                    instances.values().stream().map(Instance::address).collect(Collectors.toSet());
            members.all().stream()
                    .filter(member -> taken.contains(member.instance().address()))
                    .forEach(this::vacate);
        }
        review(now);
        return rebuild || moved;
    }

    private @Nullable Placement place(Map<String, Double> weights, ServiceSettings current) {
        try {
            Placement placement = current.place(weights, members.placement());
            placedWith = current;
            refused = null;
            return placement;
        } catch (IllegalArgumentException e) {
            refusedLists.incrementAndGet();
            if (!weights.equals(refused)) {
                log.refused(weights.size(), Printable.of(e.getMessage()));
            }
            refused = weights;
            return null;
        }
    }

    private void swap(Placement placement, Map<String, Double> weights, Map<String, Instance> instances, long now) {
        // What a gateway finds at its own start is warm already.
        boolean warm = firstList == 0;
        if (firstList == 0 && !instances.isEmpty()) {
            firstList = now;
        }
        Map<String, Member> byId = all();
        instances.forEach((name, instance) -> {
            Member member = byId.computeIfAbsent(name, absent -> new Member(instance, () -> checksHealth));
            if (!members.weights().containsKey(name)) {
                join(member, instance, now, warm);
                identities.add(member, byId.keySet());
            }
        });
        List<Member> leaving = members.listed().stream()
                .filter(member -> !instances.containsKey(member.id()))
                .toList();
        // The ring lets go of a member before its pins do, so no request is sent to one that counts as gone.
        publish(placement, weights, byId, now);
        long end = now + settings.linger().toMillis();
        for (Member member : leaving) {
            departures.left(member, settings.split(), now, end);
            member.lingerUntil(settings.linger().isZero() ? Long.MIN_VALUE : end);
        }
        builtAt = now;
        rebuilds.incrementAndGet();
    }

    private Map<String, Member> all() {
        Map<String, Member> byId = new HashMap<>();
        members.all().forEach(member -> byId.put(member.id(), member));
        return byId;
    }

    private void republish(Map<String, Member> byId, long now) {
        publish(members.placement(), new HashMap<>(members.weights()), byId, now);
    }

    private void publish(Placement placement, Map<String, Double> weights, Map<String, Member> byId, long now) {
        ServiceSettings current = settings;
        byId.values().forEach(member -> member.readVersion(current.split()));
        Members next = new Members(placement, weights, byId, departures, current.split());
        rollout.review(next, current, now);
        members = next;
    }

    /** An instance that one answer left out, or that lingered alive all along, has not restarted and stays warm. */
    private void join(Member member, Instance instance, long now, boolean warm) {
        Departures.Departure earlier = departures.joined(member.id());
        long onePoll = Math.min(LONGEST_OMISSION, 2 * settings.refreshInterval().toMillis() + 1_000);
        if (earlier != null
                && earlier.address().equals(instance.address())
                && !member.vacated()
                && (now - earlier.at() <= onePoll || now < earlier.until())) {
            member.join(earlier.joinedAt(), earlier.warmAt());
        } else {
            long opens = now + settings.joinDelay().toMillis();
            long warmAt = opens + settings.warmUp().toMillis();
            member.join(opens, warm || warmAt == now ? 0 : warmAt);
        }
    }

    /** Ends the use of a lingering member's address. A listed one's is the registry's to take away. */
    public void vacate(Member member) {
        if (!member.listed() && !member.vacated()) {
            member.vacate(clock.millis());
            log.state(member, clock.millis());
        }
    }

    /** Until when an instance that left before this gateway's first list may linger on the others. */
    public long lateLingerEnd() {
        return firstList == 0 ? 0 : firstList + settings.linger().toMillis();
    }

    /** Sets how to {@link #adopt} such an instance, given its identity. The future must be bounded. */
    public void onLateLinger(Function<String, CompletableFuture<Void>> adopter) {
        lateLinger = adopter;
    }

    /** Lets an instance linger here that left before this gateway's first list. Keep it off event loops. */
    public void adopt(Instance instance) {
        synchronized (this) {
            if (members.find(instance.id(), clock.millis()) != null || departures.sawLeave(instance.id())) {
                return;
            }
            Member member = new Member(instance, () -> checksHealth);
            member.lingerUntil(lateLingerEnd());
            Map<String, Member> byId = all();
            byId.put(member.id(), member);
            republish(byId, clock.millis());
        }
        onChange.run();
    }

    /** Whether a route sends to its instances over TLS, whatever the registry says of them. Probes must do the same. */
    public boolean forcesTls() {
        return forcesTls;
    }

    public void forceTls() {
        forcesTls = true;
    }

    /** Notices what time alone has changed. */
    public void maintain() {
        boolean changed;
        synchronized (this) {
            changed = review(clock.millis());
        }
        if (changed) {
            onChange.run();
        }
    }

    private boolean review(long now) {
        Members current = members;
        rollout.review(current, settings, now);
        boolean anyGone = false;
        for (Member member : current.all()) {
            if (member.gone(now)) {
                log.forget(member);
                finishing.add(member);
                anyGone = true;
            } else {
                log.state(member, now);
            }
        }
        finishing.removeIf(member -> member.inFlight() == 0);
        if (anyGone) {
            Map<String, Member> staying = all();
            staying.values().removeIf(member -> member.gone(now));
            republish(staying, now);
        }
        return anyGone;
    }

    /** A changed placement takes effect with the registry's next answer, and all else at once. */
    public void configure(ServiceSettings latest) {
        if (!latest.equals(settings)) {
            synchronized (this) {
                settings = latest;
                republish(all(), clock.millis());
            }
        }
    }

    /**
     * Looks for the instance that a pin names and this gateway lacks. Completes once the registry has been asked, or that
     * has taken too long.
     */
    public CompletableFuture<Void> catchUp(Pin pin, Duration ttl) {
        long now = clock.millis();
        departures.missed(pin, now, settings.linger());
        CompletableFuture<Void> read = catchUp.apply(pin.instance());
        // A pin's record trails its use by up to an eighth of the ttl.
        boolean usedWithinLinger = now - pin.lastUsed() <= settings.linger().toMillis() + ttl.toMillis() / 8;
        return now < lateLingerEnd() && usedWithinLinger
                ? read.thenCompose(done -> lateLinger.apply(pin.instance()))
                : read;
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
}
