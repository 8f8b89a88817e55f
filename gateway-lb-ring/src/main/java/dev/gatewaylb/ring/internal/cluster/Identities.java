package dev.gatewaylb.ring.internal.cluster;

import dev.gatewaylb.ring.internal.Sha256;
import dev.gatewaylb.ring.pin.Pin;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.Comparator;
import java.util.HexFormat;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Keeps a {@link Member} for each instance that the service has or had, and tells an instance that is gone from one
 * that this gateway has yet to hear of. An identity also has a token of fixed length, which fits into a sealed id.
 */
public final class Identities {

    /** How far one gateway's list may trail another's unnoticed. Eureka's three caches alone make 90 s. */
    private static final long LAG_MILLIS = 300_000;

    private static final int MOST_GONE = 4_096;
    private static final String UNHEARD_OF = "unknown-";

    private final Service service;
    private final Map<String, Member> byId = new ConcurrentHashMap<>();
    private final Map<Long, Member> byToken = new ConcurrentHashMap<>();

    /** When this gateway took its first list that had instances; 0 until then. */
    private volatile long firstList;

    private volatile long listedAt;

    Identities(Service service) {
        this.service = service;
    }

    /** The first eight bytes of the identity's SHA-256. It is part of the sealed id, a stored format. */
    public static long tokenOf(String identity) {
        return ByteBuffer.wrap(Sha256.create().digest(identity.getBytes(StandardCharsets.UTF_8)))
                .getLong();
    }

    /**
     * A placeholder for an instance that is known only by its token. It is safe to log, and is never taken for an
     * address.
     */
    public static String unheardOf(long token) {
        return UNHEARD_OF + HexFormat.of().toHexDigits(token);
    }

    /** The token of the pin's instance. The pin may hold an identity or an {@link #unheardOf} placeholder. */
    public static long tokenIn(Pin pin) {
        String name = pin.instance();
        return name.matches(UNHEARD_OF + "\\p{XDigit}{16}")
                ? HexFormat.fromHexDigitsToLong(name.substring(UNHEARD_OF.length()))
                : tokenOf(name);
    }

    /** Null for an instance that this gateway has not heard of. */
    public @Nullable Member find(String id) {
        return byId.get(id);
    }

    public @Nullable Member find(long token) {
        return byToken.get(token);
    }

    /** Until when an instance that left before this gateway's first list may linger at the others. */
    public long lateLingerEnd() {
        return firstList == 0 ? 0 : firstList + service.settings().linger().toMillis();
    }

    /**
     * For a pin from any gateway, whose instance is not a member here: the time from which a list must have the instance,
     * or it is gone. A pin that is younger than the lag of a list may name a new instance. A pin in recent use may name
     * one that left just before this gateway started.
     */
    long dueBy(Pin pin, Duration ttl) {
        Member known = find(pin.instance());
        if (known != null) {
            // A pin that is newer than the instance's departure shows that the instance has come back.
            Presence presence = known.presence();
            return pin.created() <= Math.max(presence.goneAt, presence.namedAt) ? 0 : pin.created() + LAG_MILLIS;
        }
        // A pin's last use is recorded only once in an eighth of the ttl, so the session may be that much more recent.
        long lingerEnd = pin.lastUsed()
                + ttl.toMillis() / 8
                + service.settings().linger().toMillis();
        return Math.max(pin.created() + LAG_MILLIS, Math.min(lingerEnd, lateLingerEnd()));
    }

    /** Whether the pin's instance, which is not a member here, may be one at another gateway. */
    public boolean mayLack(Pin pin, Duration ttl) {
        return listedAt < dueBy(pin, ttl);
    }

    /** When the registry gave the latest list. */
    long listedAt() {
        return listedAt;
    }

    long firstList() {
        return firstList;
    }

    void listed(long answeredAt, boolean empty, long now) {
        listedAt = answeredAt;
        firstList = firstList == 0 && !empty ? now : firstList;
    }

    /** Finds or makes the instance's record. Call it under the service's lock. */
    Member recordOf(Instance instance) {
        Member member = byId.computeIfAbsent(instance.id(), id -> new Member(service, instance));
        byToken.put(member.token(), member);
        return member;
    }

    /** Keeps the number of records bounded, by forgetting those that went first. */
    void prune(Map<String, Member> present) {
        if (byId.size() > present.size() + MOST_GONE) {
            byId.values().stream()
                    .filter(member -> !present.containsKey(member.id()))
                    .sorted(Comparator.comparingLong(member -> member.presence().goneAt))
                    .limit(byId.size() - present.size() - MOST_GONE * 3L / 4)
                    .forEach(member -> byToken.remove(byId.remove(member.id()).token()));
        }
    }
}
