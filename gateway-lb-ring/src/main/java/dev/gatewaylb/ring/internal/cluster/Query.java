package dev.gatewaylb.ring.internal.cluster;

import dev.gatewaylb.ring.pin.Pin;
import java.time.Duration;
import java.util.Set;
import java.util.function.ToIntFunction;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/**
 * All that the {@link Decider} knows of a request.
 *
 * @param key null for a request that takes its turn, or that has only a pin
 * @param claims whether placing the request pins it
 * @param sharedTtl the lifetime of a pin that may come from another gateway; null if it is this gateway's own
 * @param failover whether a session may go elsewhere while its instance is unavailable
 * @param eligible the identities that the application's suppliers allow; null allows all
 * @param tried the request's earlier attempts, latest first
 * @param turn counts the route's requests that had neither key nor pin
 * @param load null without a {@code load-factor}
 * @param rebalance null unless the route does
 * @param version the version that the request matches or names
 * @param refusedAt when each member refused to begin this session, or 0; null if none did
 * @param seating null unless placing the request takes a seat
 */
public record Query(
        @Nullable String key,
        @Nullable Pin pin,
        boolean claims,
        @Nullable Duration sharedTtl,
        boolean failover,
        @Nullable Set<String> eligible,
        @Nullable Tried tried,
        long turn,
        @Nullable Load load,
        @Nullable Rebalance rebalance,
        @Nullable String version,
        @Nullable ToLongFunction<Member> refusedAt,
        @Nullable Seating seating) {

    /** Each member's live sessions, and whether the one with the fewest comes before the ring's choice. */
    public record Seating(ToIntFunction<Member> sessions, boolean fewest) {}

    /** For a new session that nothing but the suppliers narrows. */
    static Query of(@Nullable String key, @Nullable Set<String> eligible) {
        return new Query(key, null, key != null, null, true, eligible, null, 0, null, null, null, null, null);
    }

    /** An earlier attempt, and whether its instance refused the connection and is given up on. */
    public record Tried(
            Member member, boolean refused, @Nullable Tried earlier) {

        /** Only those of these attempts that were refused. */
        public @Nullable Tried refusals() {
            Tried rest = earlier == null ? null : earlier.refusals();
            return refused ? new Tried(member, true, rest) : rest;
        }
    }

    /** The {@code load-factor}, with the requests in flight for this key. */
    public record Load(double factor, int ofKey) {}

    /**
     * A rebalance that lasts {@code millis}, after a change of instances at {@code since}. Each key's turn recurs by
     * the wall clock. So gateways agree on it even if they saw the change at different times, and further changes
     * cannot put it off.
     */
    public record Rebalance(long millis, long since) {

        /**
         * Whether the key's turn has come. A pin that is newer than the change stays, since the gateway that made it
         * had a list at least as new.
         */
        boolean isDue(Pin pin, long position, long now) {
            return pin.created() <= since
                    && now > since + Math.floorMod(Fraction.ofTime(position, millis) - since, millis);
        }
    }

    /** Stands in for the key of a session that has only its pin. */
    public static String keyOf(Pin pin) {
        return pin.instance() + '@' + pin.created();
    }

    /** The same request, once this member has refused it. */
    Query refusedBy(Member member) {
        return new Query(
                key,
                pin,
                claims,
                sharedTtl,
                failover,
                eligible,
                new Tried(member, true, tried),
                turn,
                load,
                rebalance,
                version,
                refusedAt,
                seating);
    }

    @Nullable
    Tried attemptOn(Member member) {
        Tried attempt = tried;
        while (attempt != null && !attempt.member().equals(member)) {
            attempt = attempt.earlier();
        }
        return attempt;
    }

    boolean wasRefusedBy(@Nullable Member member) {
        Tried attempt = member == null ? null : attemptOn(member);
        return attempt != null && attempt.refused();
    }

    /**
     * Whether the suppliers allow the member. A lingering member is always allowed, because the suppliers no longer see
     * it.
     */
    boolean allows(Member member) {
        return eligible == null || !member.listed() || eligible.contains(member.id());
    }
}
