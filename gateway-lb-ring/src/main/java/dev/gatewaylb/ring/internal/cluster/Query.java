package dev.gatewaylb.ring.internal.cluster;

import dev.gatewaylb.ring.pin.Pin;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * All that the {@link Decider} knows of a request.
 *
 * @param key null for a request that takes its turn, or that has only a pin
 * @param claims whether placing the request pins it
 * @param sharedPins whether the pin may come from another gateway
 * @param failover whether a session may go elsewhere while its instance is unavailable
 * @param eligible the identities that the application's suppliers allow; null allows all
 * @param tried the request's earlier attempts, latest first
 * @param turn counts the route's requests that had neither key nor pin
 * @param load null without a {@code load-factor}
 * @param rebalance null unless the route does
 */
public record Query(
        @Nullable String key,
        @Nullable Pin pin,
        boolean claims,
        boolean sharedPins,
        boolean failover,
        @Nullable Set<String> eligible,
        @Nullable Tried tried,
        long turn,
        @Nullable Load load,
        @Nullable Rebalance rebalance) {

    /** An earlier attempt, and whether its instance refused the connection. */
    public record Tried(
            Member member, boolean refused, @Nullable Tried earlier) {}

    /** The {@code load-factor}, with the requests in flight for this key. */
    public record Load(double factor, int ofKey) {}

    /**
     * A rebalance that takes so many {@code millis}, after a change at {@code since}. Each key's turn comes round by the
     * wall clock, so gateways agree on it whenever they saw the change, and further changes starve no key.
     */
    public record Rebalance(long millis, long since) {

        /** A pin from after the change was made by a gateway that knew as much or more, and so stays. */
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
                sharedPins,
                failover,
                eligible,
                new Tried(member, true, tried),
                turn,
                load,
                rebalance);
    }

    @Nullable
    Tried attemptOn(Member member) {
        Tried attempt = tried;
        while (attempt != null && !attempt.member().equals(member)) {
            attempt = attempt.earlier();
        }
        return attempt;
    }

    boolean wasRefusedBy(Member member) {
        Tried attempt = attemptOn(member);
        return attempt != null && attempt.refused();
    }

    /** Suppliers no longer list a lingering member, and that is no verdict on it. */
    boolean allows(Member member) {
        return eligible == null || !member.listed() || eligible.contains(member.id());
    }
}
