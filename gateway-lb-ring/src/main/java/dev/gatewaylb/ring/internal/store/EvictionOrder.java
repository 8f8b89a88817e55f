package dev.gatewaylb.ring.internal.store;

import dev.gatewaylb.ring.pin.Digest;
import dev.gatewaylb.ring.pin.Pin;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.LongSupplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Which pin goes next. Four queues, each oldest first, keep a flood of one-off keys away from real sessions.
 *
 * <p>A new pin is on <i>trial</i>, and a second request makes it <i>returned</i>. While there is room, pins that outgrow
 * the trial queue are <i>waiting</i>. At the ceiling a flood only turns the trial queue over, which leaves a new
 * session time for its second request and leaves all older pins alone.
 *
 * <p>A flood of keys that come twice turns the returned queue over. The ring would place most pins again as they are, so
 * losing those costs nothing. The others are <i>kept</i>, oldest first, in up to half of the room.
 *
 * <p>There is one order, under one monitor. Once writers have met there, each brings its new pins in batches, until the
 * next upkeep. Those that wait for their batch are at most a hundredth of the ceiling, and may be that much too many.
 */
final class EvictionOrder {

    private static final byte TRIAL = 0;
    private static final byte WAITING = 1;
    private static final byte RETURNED = 2;
    private static final byte KEPT = 3;

    // An entry that is in no queue yet, and one that was replaced before it got into one.
    private static final byte ARRIVING = 4;
    private static final byte WITHDRAWN = 5;

    private static final int LARGEST_BATCH = 128;

    // A lowered ceiling is reached by the upkeep; one write does only its share.
    private static final int EVICTIONS_PER_WRITE = 4;
    private static final PinRecord NO_PIN = PinRecord.of(PinRecord.REMOVED, PinRecord.Origin.GUESS, 0);

    // Each queue is a circle through its anchor.
    private final PinEntry[] anchors = {anchor(), anchor(), anchor(), anchor()};
    private final long[] sizes = new long[anchors.length];
    private volatile long size;
    private volatile long maxPins;
    private volatile long share = Long.MAX_VALUE;
    private long dropped;
    private final Map<String, AtomicInteger> byInstance = new ConcurrentHashMap<>();
    private volatile LongSupplier ringChangedAt = () -> Long.MIN_VALUE;

    private final Arrivals arrivals = new Arrivals();
    private volatile boolean admitting;
    private volatile boolean contended;

    EvictionOrder(long maxPins) {
        limit(maxPins);
    }

    void limit(long maxPins) {
        if (maxPins < 1) {
            throw new IllegalArgumentException("max-pins is " + maxPins + ", but must be at least 1");
        }
        this.maxPins = maxPins;
    }

    /** Sets a second ceiling: what the {@link PinBudget} allows. */
    void share(long pins) {
        share = pins;
    }

    long ceiling() {
        return Math.min(maxPins, share);
    }

    long size() {
        return size;
    }

    /** How many entries name this instance. */
    int count(String instance) {
        AtomicInteger count = byInstance.get(instance);
        return count == null ? 0 : count.get();
    }

    Map<String, Integer> counts() {
        return byInstance.entrySet().stream()
                .collect(Collectors.toMap(
                        Map.Entry::getKey, each -> each.getValue().get()));
    }

    private void count(PinEntry entry, int change) {
        byInstance.compute(entry.instance(), (instance, known) -> {
            AtomicInteger count = known != null ? known : new AtomicInteger();
            return count.addAndGet(change) == 0 ? null : count;
        });
    }

    void spareOlderThan(LongSupplier time) {
        ringChangedAt = time;
    }

    private boolean isOverfull() {
        return size > ceiling();
    }

    synchronized long dropped() {
        return dropped;
    }

    /** Takes a key's first entry. It has its place once it is {@linkplain #admit admitted}. */
    void arrive(Digest key, PinEntry entry) {
        entry.key = key;
        entry.queue = ARRIVING;
        count(entry, 1);
        arrivals.add(entry);
    }

    /** Whether this thread should now {@link #admit} its arrivals. It waits for another only with a full batch. */
    boolean isBatchDue() {
        boolean busy = admitting;
        if (busy && !contended) {
            contended = true;
        }
        long full = Math.min(LARGEST_BATCH, ceiling() / (100 * Arrivals.LANES));
        int waiting = arrivals.own();
        return waiting == 0 ? isOverfull() : !contended || waiting >= (busy ? full : full / 2);
    }

    /** Puts this thread's arrivals in order, and returns the entries that made room for them. */
    synchronized List<PinEntry> admit(Lifetime lifetime, long now) {
        return admit(arrivals.takeOwn(), lifetime, now);
    }

    /** The same for all threads. It ends their batching. */
    synchronized List<PinEntry> admitAll(Lifetime lifetime, long now) {
        contended = false;
        return admit(arrivals.takeAll(), lifetime, now);
    }

    private List<PinEntry> admit(List<PinEntry> batch, Lifetime lifetime, long now) {
        admitting = true;
        List<PinEntry> victims = new ArrayList<>(batch.size());
        for (PinEntry entry : batch) {
            if (entry.queue == ARRIVING) {
                append(entry, entry.returned() ? RETURNED : TRIAL);
                recount();
                makeRoom(victims, lifetime, now);
            }
        }
        if (batch.isEmpty()) {
            makeRoom(victims, lifetime, now);
        }
        admitting = false;
        return victims;
    }

    private void makeRoom(List<PinEntry> victims, Lifetime lifetime, long now) {
        for (int left = isOverfull() ? EVICTIONS_PER_WRITE : 0; left > 0; left--) {
            PinEntry victim = takeVictim(lifetime, now);
            if (victim == null) {
                return;
            }
            victims.add(victim);
        }
    }

    synchronized void replace(PinEntry old, @Nullable PinEntry entry) {
        if (entry != null) {
            // The map keeps its first key object: a second would cost 32 bytes.
            entry.key = old.key;
            if (isLinked(old) && ranksAlike(old, entry)) {
                link(entry, old, old.queue);
            } else {
                append(entry, !entry.returned() ? TRIAL : old.queue == KEPT ? KEPT : RETURNED);
            }
            count(entry, 1);
        }
        if (isLinked(old) || old.queue == ARRIVING) {
            count(old, -1);
        }
        if (isLinked(old)) {
            unlink(old);
        }
        old.queue = WITHDRAWN;
        recount();
    }

    private void recount() {
        size = sizes[TRIAL] + sizes[WAITING] + sizes[RETURNED] + sizes[KEPT];
        if (size <= ceiling() && sizes[TRIAL] > trialShare(4)) {
            PinEntry oldest = anchors[TRIAL].next;
            unlink(oldest);
            append(oldest, WAITING);
        }
    }

    /** Takes out an expired entry, or else the least valuable one if there are too many. */
    synchronized @Nullable PinEntry takeVictim(Lifetime lifetime, long now) {
        for (PinEntry anchor : anchors) {
            if (isLinked(anchor) && now >= lifetime.expiry(anchor.next.pin())) {
                return take(anchor.next);
            }
        }
        if (!isOverfull()) {
            return null;
        }
        dropped++;
        return take(leastValuable(lifetime, now));
    }

    private PinEntry leastValuable(Lifetime lifetime, long now) {
        byte queue = queueToShorten();
        if (queue == RETURNED && sizes[KEPT] > 0 && !isWorthKeeping(anchors[KEPT].next, lifetime, now)) {
            return anchors[KEPT].next;
        }
        PinEntry oldest = anchors[RETURNED].next;
        for (;
                sizes[RETURNED] > 1 && sizes[KEPT] < ceiling() / 2 && isWorthKeeping(oldest, lifetime, now);
                oldest = anchors[RETURNED].next) {
            unlink(oldest);
            append(oldest, KEPT);
        }
        // A session from before the ring changed may yet make its second request.
        PinEntry first = anchors[queue].next;
        boolean spared = sizes[RETURNED] > trialShare(4)
                && first.record().origin() != PinRecord.Origin.DECISION
                && isWorthKeeping(first, lifetime, now)
                && !isWorthKeeping(oldest, lifetime, now);
        return spared ? oldest : first;
    }

    /**
     * True if the ring might not put this pin back where it is, and it has been used within three quarters of its ttl.
     */
    private boolean isWorthKeeping(PinEntry entry, Lifetime lifetime, long now) {
        Pin pin = entry.pin();
        return (entry.record().origin() == PinRecord.Origin.DECISION || pin.created() <= ringChangedAt.getAsLong())
                && now - pin.lastUsed() < 3 * (lifetime.expiry(pin) - now);
    }

    // Evict from the waiting queue until the trial queue has a quarter of the room, and from the returned queue until
    // it has a twentieth.
    private byte queueToShorten() {
        if (sizes[WAITING] > 0) {
            return sizes[TRIAL] > trialShare(4) ? TRIAL : WAITING;
        }
        if (sizes[RETURNED] == 0) {
            return sizes[TRIAL] > 0 ? TRIAL : KEPT;
        }
        return sizes[TRIAL] > trialShare(20) ? TRIAL : RETURNED;
    }

    private long trialShare(int divisor) {
        return Math.max(1, ceiling() / divisor);
    }

    private PinEntry take(PinEntry entry) {
        count(entry, -1);
        unlink(entry);
        size = sizes[TRIAL] + sizes[WAITING] + sizes[RETURNED] + sizes[KEPT];
        return entry;
    }

    private void append(PinEntry entry, byte queue) {
        link(entry, anchors[queue], queue);
    }

    private void link(PinEntry entry, PinEntry before, byte queue) {
        entry.queue = queue;
        entry.next = before;
        entry.previous = before.previous;
        before.previous.next = entry;
        before.previous = entry;
        sizes[queue]++;
    }

    private void unlink(PinEntry entry) {
        entry.previous.next = entry.next;
        entry.next.previous = entry.previous;
        entry.next = entry;
        entry.previous = entry;
        sizes[entry.queue]--;
    }

    private static boolean isLinked(PinEntry entry) {
        return entry.next != entry;
    }

    private static boolean ranksAlike(PinEntry one, PinEntry other) {
        return one.returned() == other.returned()
                && one.pin().lastUsed() == other.pin().lastUsed();
    }

    private static PinEntry anchor() {
        return new PinEntry(NO_PIN, PinEntry.State.SAVED);
    }
}
