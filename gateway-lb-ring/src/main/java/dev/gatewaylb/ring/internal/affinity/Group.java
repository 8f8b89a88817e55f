package dev.gatewaylb.ring.internal.affinity;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import com.dynatrace.hash4j.distinctcount.UltraLogLog;
import dev.gatewaylb.ring.internal.Printable;
import dev.gatewaylb.ring.internal.Warnings;
import dev.gatewaylb.ring.internal.cluster.Member;
import dev.gatewaylb.ring.internal.cluster.Service;
import dev.gatewaylb.ring.internal.store.PinBudget;
import dev.gatewaylb.ring.internal.store.PinServer;
import dev.gatewaylb.ring.internal.store.PinTable;
import dev.gatewaylb.ring.pin.Digest;
import java.time.Duration;
import java.util.Map;
import java.util.function.ToLongFunction;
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
    private final @Nullable PinTable store;
    private final OpenStreams streams = new OpenStreams(this);
    private final ReplacedIds replacedIds;
    private final SeenSessions seen = new SeenSessions();
    private volatile Duration ttl;
    private volatile long maxPins;
    private long droppedBefore;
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
        this.store = affinity.openStore(name);
        this.ttl = ttl;
        this.maxPins = maxPins;
        if (store != null) {
            store.join(budget, service::changedAt);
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
    public @Nullable PinTable store() {
        return holder.stored() ? store : null;
    }

    /** Null unless its pins are in Redis. */
    public @Nullable PinServer server() {
        return store == null ? null : store.server();
    }

    /** When each member refused to begin this key's session, or 0; null if none can have. */
    @Nullable
    ToLongFunction<Member> refusalsOf(String key) {
        if (store == null || !store.hasRefusals()) {
            return null;
        }
        Digest digest = Digest.of(key);
        return member -> store.refusedAt(digest, member.token());
    }

    /** For the affinity that opened one. */
    PinTable openedStore() {
        return requireNonNull(store);
    }

    ReplacedIds replacedIds() {
        return replacedIds;
    }

    public OpenStreams streams() {
        return streams;
    }

    /** Notes a session that carries its own pin. {@code session} is a hash that every gateway gives it alike. */
    void saw(Member member, long session, long now) {
        member.sawCookie(now);
        String version = member.version();
        if (version != null || service.settings().split().isOn()) {
            seen.add(requireNonNullElse(version, ""), session, now, ttl);
        }
    }

    /** Merges the sessions that it {@link #saw} within the ttl into these sketches, by version. */
    public void addSeenTo(Map<String, UltraLogLog> sketches) {
        seen.addTo(sketches, service.now(), ttl);
    }

    /** {@code gateway} is false if only the application's own calls use it. */
    public void limit(Duration newTtl, long newMaxPins, boolean gateway) {
        if (store != null) {
            store.wantAll(gateway);
        }
        if (store != null && (!ttl.equals(newTtl) || maxPins != newMaxPins)) {
            store.limit(newTtl, newMaxPins);
        }
        ttl = newTtl;
        maxPins = newMaxPins;
    }

    @SuppressWarnings("FutureReturnValueIgnored") // A store's futures do not fail.
    public void maintain(Warnings warnings) {
        seen.expire(service.now(), ttl);
        if (store != null) {
            replacedIds.takeDue().forEach(due -> due.table().remove(due.id(), Duration.ofSeconds(1)));
            store.maintain();
            warnOfDrops(store.dropped(), store.ceiling(), warnings);
        }
    }

    public void warnOfTrouble(Warnings warnings) {
        String trouble = store == null ? null : store.trouble();
        if (trouble == null) {
            warnings.clear(Warnings.Code.PINS_NOT_SHARED, service.id(), sticky + "/" + name);
        } else {
            warnings.raise(
                    Warnings.Code.PINS_NOT_SHARED,
                    service.id(),
                    sticky + "/" + name,
                    "This gateway does not share the pins of group " + Printable.of(name) + " of "
                            + Printable.of(service.id()) + " now: " + trouble);
        }
    }

    private void warnOfDrops(long dropped, long ceiling, Warnings warnings) {
        long now = service.now();
        if (dropped > droppedBefore) {
            droppedBefore = dropped;
            String group = "Group " + Printable.of(name) + " of " + Printable.of(service.id());
            boolean heap = ceiling < maxPins;
            String limit = heap ? "its share of the heap, " + ceiling + " pins" : "max-pins, " + maxPins;
            String remedy = (heap ? "Raise -Xmx, lower other groups' max-pins" : "Raise it")
                    + " or shorten ttl, unless this is a flood of one-off keys.";
            if (now >= nextWarning) {
                LOG.warn(group + " is at " + limit + ", and dropped " + (dropped - droppedAtWarning) + " pins. "
                        + remedy);
                droppedAtWarning = dropped;
                nextWarning = now + WARNING_INTERVAL.toMillis();
            }
            warnings.raise(
                    Warnings.Code.PINS_EVICTED,
                    service.id(),
                    "memory/" + name,
                    group + " drops pins from this gateway at " + limit + ". " + remedy);
        }
    }

    public void close() {
        if (store != null) {
            store.close();
        }
    }
}
