package dev.gatewaylb.ring.internal.affinity;

import static java.util.Objects.requireNonNull;

import dev.gatewaylb.ring.internal.Printable;
import dev.gatewaylb.ring.internal.Warnings;
import dev.gatewaylb.ring.internal.cluster.Service;
import dev.gatewaylb.ring.internal.store.ManagedPinStore;
import dev.gatewaylb.ring.internal.store.PinBudget;
import dev.gatewaylb.ring.pin.Digest;
import java.time.Duration;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;

/** The pins that a service's routes with one group name share. It outlives route refreshes. */
public final class Group {

    private static final Log LOG = LogFactory.getLog(Group.class);
    private static final Duration WARNING_INTERVAL = Duration.ofMinutes(1);

    private final Service service;
    private final String name;
    private final Sticky sticky;
    private final Affinity.Holder holder;
    private final @Nullable ManagedPinStore store;
    private final OpenStreams streams = new OpenStreams(this);
    private final ReplacedIds replacedIds;
    private volatile Duration ttl;
    private volatile long maxPins;
    private long droppedAtWarning;
    private long nextWarning;

    public Group(
            Service service,
            String name,
            Sticky sticky,
            Affinity affinity,
            Duration ttl,
            long maxPins,
            PinBudget budget) {
        this.service = service;
        this.name = name;
        this.replacedIds = new ReplacedIds(service.clock());
        this.sticky = sticky;
        this.holder = affinity.holder();
        this.store = affinity.openStore();
        this.ttl = ttl;
        this.maxPins = maxPins;
        if (store != null) {
            store.join(budget);
        }
    }

    public Service service() {
        return service;
    }

    public String name() {
        return name;
    }

    public Sticky sticky() {
        return sticky;
    }

    public Affinity.Holder holder() {
        return holder;
    }

    public Duration ttl() {
        return ttl;
    }

    public long maxPins() {
        return maxPins;
    }

    /** The pins by key; null unless they are {@link Affinity.Holder#stored() stored}. */
    public @Nullable ManagedPinStore store() {
        return holder.stored() ? store : null;
    }

    /** For the affinity that opened one. */
    ManagedPinStore openedStore() {
        return requireNonNull(store);
    }

    ReplacedIds replacedIds() {
        return replacedIds;
    }

    public OpenStreams streams() {
        return streams;
    }

    public void limit(Duration newTtl, long newMaxPins) {
        if (store != null && (!ttl.equals(newTtl) || maxPins != newMaxPins)) {
            store.limit(newTtl, newMaxPins);
        }
        ttl = newTtl;
        maxPins = newMaxPins;
    }

    @SuppressWarnings("FutureReturnValueIgnored") // A store's futures do not fail.
    public void maintain(Warnings warnings) {
        if (store != null) {
            for (Digest id : replacedIds.takeDue()) {
                store.remove(id, Duration.ofSeconds(1));
            }
            store.maintain();
            warnOfDrops(store.dropped(), store.ceiling(), warnings);
        }
    }

    private void warnOfDrops(long dropped, long ceiling, Warnings warnings) {
        long now = service.now();
        if (dropped > droppedAtWarning && now >= nextWarning) {
            String group = "Group " + Printable.of(name) + " of " + Printable.of(service.id());
            boolean heap = ceiling < maxPins;
            String limit = heap ? "its share of the heap, " + ceiling + " pins" : "max-pins, " + maxPins;
            String remedy = (heap ? "Raise -Xmx, lower other groups' max-pins" : "Raise it")
                    + " or shorten ttl, unless this is a flood of one-off keys.";
            LOG.warn(group + " is at " + limit + ", and dropped " + (dropped - droppedAtWarning) + " pins. " + remedy);
            warnings.raise(
                    Warnings.Code.PINS_EVICTED,
                    service.id(),
                    "memory/" + name,
                    group + " drops pins from this gateway at " + limit + ". " + remedy);
            droppedAtWarning = dropped;
            nextWarning = now + WARNING_INTERVAL.toMillis();
        }
    }

    public void close() {
        if (store != null) {
            store.close();
        }
    }
}
