package dev.gatewaylb.ring.internal.cluster;

import static java.util.Objects.requireNonNull;

import dev.gatewaylb.ring.pin.Pin;
import java.util.List;
import java.util.Set;
import java.util.function.ToDoubleFunction;
import org.jspecify.annotations.Nullable;

/**
 * The one decision: from a request's key, pin and earlier attempts to an instance and a reason. It is synchronous and
 * writes no pin; {@link Visit} acts on the reason.
 *
 * <p>Every way of being unavailable is a factor of 0 on the one ring, so a key's stand-in is the instance that would own
 * it if the other were gone, and a session moves once.
 */
final class Decider {

    /** An instance with fewer requests in flight is never overloaded. */
    private static final int LIGHT_LOAD = 8;

    /** Steps of the golden ratio cover the circle evenly from the first few. */
    private static final long GOLDEN_STEP = 0x9E3779B97F4A7C15L;

    /** Who may serve. Each is tried only if the one before leaves nobody. */
    private enum Tier {
        AVAILABLE,
        ALSO_DRAINING,
        ALSO_EJECTED
    }

    private final Visit visit;
    private final Members members;
    private final @Nullable Set<String> eligible;
    private final long now;

    private Decider(Visit visit, Members members, @Nullable Set<String> eligible, long now) {
        this.visit = visit;
        this.members = members;
        this.eligible = eligible;
        this.now = now;
    }

    /** {@code eligible} holds the identities that the application's suppliers allow; null allows all. */
    static Decision decide(Visit visit, @Nullable Set<String> eligible, long now) {
        Group group = visit.route.group();
        Members members = group.service().members();
        Pin pin = visit.pin();
        if (pin == null) {
            return new Decider(visit, members, eligible, now).place();
        }
        boolean failover = visit.route.spec().failover();
        Member pinned = members.find(pin.instance(), now);
        Reason reason;
        if (pinned == null) {
            reason = group.sticky().shared() && group.service().lags(pin, now) ? Reason.LAGGING : Reason.GONE;
        } else if (visit.refusedBy(pinned)) {
            reason = Reason.REFUSED;
        } else if (pinned.down(now)) {
            reason = Reason.EJECTED;
        } else if (!allows(eligible, pinned) && !group.service().unchecked(pinned)) {
            reason = Reason.FILTERED;
        } else if (failover && visit.tried(pinned)) {
            reason = Reason.RETRY;
        } else {
            return pinned.because(Reason.PINNED);
        }
        if (!failover && reason != Reason.GONE) {
            return Decision.UNAVAILABLE;
        }
        return new Decider(visit, members, eligible, now).standIn(pinned, reason);
    }

    /** Suppliers no longer list a lingering member, and that is no verdict on it. */
    private static boolean allows(@Nullable Set<String> eligible, Member member) {
        return eligible == null || !member.listed() || eligible.contains(member.id());
    }

    private Decision standIn(@Nullable Member pinned, Reason reason) {
        for (Tier tier : Tier.values()) {
            if (tier == Tier.ALSO_EJECTED && pinned != null && factor(pinned, tier) > 0) {
                return pinned.because(Reason.PINNED);
            }
            Member member = owner(each -> factor(each, tier));
            if (member != null) {
                return member.because(reason);
            }
        }
        return Decision.NO_INSTANCE;
    }

    private Decision place() {
        boolean keyed = visit.key() != null;
        if (keyed && !visit.route.spec().failover()) {
            return soleOwner();
        }
        for (Tier tier : Tier.values()) {
            ToDoubleFunction<Member> factor = each -> factor(each, tier);
            Member owner = keyed ? owner(factor) : inTurn(factor);
            if (owner != null) {
                Member member = keyed ? withinBound(owner, factor) : owner;
                return member.because(member.equals(owner) ? placed() : Reason.SPILLED);
            }
        }
        return Decision.NO_INSTANCE;
    }

    /** What one gateway alone knows, such as an ejection or a failed check, must not give a key a second owner. */
    private Decision soleOwner() {
        ToDoubleFunction<Member> factor = each -> (allows(eligible, each) || each.unhealthy()) ? each.warmth(now) : 0;
        Member owner = owner(each -> each.draining() ? 0 : factor.applyAsDouble(each));
        if (owner == null) {
            owner = owner(factor);
        }
        if (owner == null) {
            return Decision.NO_INSTANCE;
        }
        return owner.down(now) || visit.refusedBy(owner) ? Decision.UNAVAILABLE : owner.because(placed());
    }

    private Reason placed() {
        if (visit.claims()) {
            return Reason.NEW;
        }
        Reason again = visit.whyAgain();
        return again != null ? again : visit.key() == null ? Reason.SPREAD : Reason.RING;
    }

    private double factor(Member member, Tier tier) {
        if (visit.tried(member) || !allows(eligible, member)) {
            return 0;
        }
        if (tier != Tier.ALSO_EJECTED && member.down(now)) {
            return 0;
        }
        // A busy trial holds back only new work: concurrent requests of a moving session must agree.
        boolean resting = member.draining() || (visit.pin() == null && member.health.trialBusy());
        return tier == Tier.AVAILABLE && resting ? 0 : member.warmth(now);
    }

    private @Nullable Member owner(ToDoubleFunction<Member> factor) {
        Pin pin = visit.pin();
        String key = visit.key();
        return ownerAt(members.placement().position(key != null ? key : Group.sessionOf(requireNonNull(pin))), factor);
    }

    private @Nullable Member ownerAt(long position, ToDoubleFunction<Member> factor) {
        List<Member> listed = members.listed();
        int node = members.placement().owner(position);
        if (node >= 0 && factor.applyAsDouble(listed.get(node)) < 1) {
            node = members.placement().owner(position, each -> factor.applyAsDouble(listed.get(each)));
        }
        return node < 0 ? null : listed.get(node);
    }

    /** Round robin, or an even sweep of the ring where weights differ. */
    private @Nullable Member inTurn(ToDoubleFunction<Member> factor) {
        RingRoute route = visit.route;
        List<Member> listed = members.listed();
        if (members.equalWeights() && !route.group().service().warming(now)) {
            for (int i = 0; i < listed.size(); i++) {
                Member member = listed.get(Math.floorMod(route.turn(visit.real()), listed.size()));
                if (factor.applyAsDouble(member) > 0) {
                    return member;
                }
            }
        }
        return ownerAt(route.turn(visit.real()) * GOLDEN_STEP, factor);
    }

    /** The hot key spills first: at the bound if it holds half of that itself, while any other key waits for double. */
    private Member withinBound(Member owner, ToDoubleFunction<Member> factor) {
        RingRoute route = visit.route;
        if (route.spec().loadFactor() == 0 || owner.inFlight() < LIGHT_LOAD) {
            return owner;
        }
        ToDoubleFunction<Member> weight = each -> each.instance().weight() * factor.applyAsDouble(each);
        double perWeight = route.spec().loadFactor()
                * (route.group().service().inFlight() + 1)
                / members.listed().stream().mapToDouble(weight).sum();
        ToDoubleFunction<Member> bound = each -> Math.ceil(perWeight * weight.applyAsDouble(each));
        double ownersBound = bound.applyAsDouble(owner);
        boolean hot = 2.0 * route.keyLoad(visit.digest(), 0) >= ownersBound;
        if (owner.inFlight() < (hot ? ownersBound : 2 * ownersBound)) {
            return owner;
        }
        Member roomy = owner(each ->
                each.inFlight() < Math.max(LIGHT_LOAD, bound.applyAsDouble(each)) ? factor.applyAsDouble(each) : 0);
        return roomy != null ? roomy : owner;
    }
}
