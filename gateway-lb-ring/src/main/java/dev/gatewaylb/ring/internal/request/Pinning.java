package dev.gatewaylb.ring.internal.request;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.gatewaylb.ring.internal.affinity.Session;
import dev.gatewaylb.ring.internal.cluster.Decision;
import dev.gatewaylb.ring.internal.cluster.Member;
import dev.gatewaylb.ring.internal.cluster.Reason;
import dev.gatewaylb.ring.internal.cluster.Service;
import dev.gatewaylb.ring.internal.route.Route;
import dev.gatewaylb.ring.pin.Pin;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * Brings a session's pin in line with a request's decisions. A request that simply follows its pin needs none.
 *
 * <p>A pin whose instance left the registry moves before the request is sent, and so does one that takes a seat.
 * Any other moves once
 * the stand-in has answered, so that a gateway that can reach nobody scatters nothing.
 */
final class Pinning {

    private final Route route;
    private final Session session;
    private boolean claimed;
    private boolean wrote;
    private boolean guessed;

    /** Whether the request has waited for the registry, which it does once at most. */
    private boolean caughtUp;

    /** The instance that this request has moved the session off. */
    private @Nullable String left;

    /** The instance at which the session has a seat and no pin yet. */
    private final AtomicReference<@Nullable Member> seat = new AtomicReference<>();

    Pinning(Route route, Session session) {
        this.route = route;
        this.session = session;
    }

    /** Whether this request made the session's first pin. */
    boolean claimed() {
        return claimed;
    }

    /** Whether this request made or moved the pin, so that its instance has nothing of the session yet. */
    boolean wrote() {
        return wrote;
    }

    /**
     * Whether it did so without the other gateways' word. One of them may have chosen the same instance before, and then
     * that has the session after all.
     */
    boolean guessed() {
        return guessed;
    }

    /** The instance that the session had, if this decision takes it off that. */
    @Nullable
    String previousInstance(Decision decision) {
        String previous = left == null && !claimed && decision.reason().moves() ? pinnedInstance() : left;
        Member member = decision.member();
        return member == null || member.id().equals(previous) ? null : previous;
    }

    /** Null without a pin, and if that is in an id that names no instance this gateway has heard of. */
    private @Nullable String pinnedInstance() {
        Pin pin = session.pin();
        return pin == null
                        || (route.group().sticky().isInId()
                                && route.service().identities().find(pin.instance()) == null)
                ? null
                : pin.instance();
    }

    /** Does what must come before the request is sent. Yields false if that has shown more, so it must decide again. */
    CompletableFuture<Boolean> beforeSending(Decision decision, long now) {
        Service service = route.service();
        Pin pin = session.pin();
        Member member = decision.member();
        if (pin != null && mustCatchUp(now)) {
            caughtUp = true;
            return service.lookFor(pin, route.config().ttl())
                    .thenCompose(done -> session.find(Session.Search.NEARBY, service.now()))
                    .thenApply(done -> false);
        }
        if (pin == null && member == null) {
            // The ring has no instance for this key, but the store may hold a pin to one that lingers.
            return session.find(Session.Search.EVERYWHERE, now).thenApply(done -> session.pin() == null);
        }
        return member != null
                        && (pin == null ? session.claims() : decision.reason() == Reason.GONE || seat.get() != null)
                ? pinTo(member, decision.reason())
                : completedFuture(true);
    }

    boolean mustCatchUp(long now) {
        Pin pin = session.pin();
        return pin != null && !caughtUp && mayBeNew(pin, now);
    }

    /**
     * Whether the pin should follow this decision. A session that this request began or moved belongs to whichever
     * instance answers it.
     */
    boolean leaves(Decision decision) {
        return decision.reason().moves() || (wrote && decision.reason() == Reason.RETRY);
    }

    /** Counts the session at this instance until it has a pin there; null gives the seat up. */
    void reserve(@Nullable Member member) {
        if (member != null) {
            member.reserved().incrementAndGet();
        }
        Member before = seat.getAndSet(member);
        if (before != null) {
            before.reserved().decrementAndGet();
        }
    }

    /** Moves a pin that was waiting for the decision's instance to answer. */
    CompletableFuture<Void> afterAnswer(Decision decision) {
        Pin pin = session.pin();
        Member member = requireNonNull(decision.member());
        return leaves(decision) && pin != null && !pin.instance().equals(member.id())
                ? pinTo(member, decision.reason()).thenAccept(written -> {})
                : completedFuture(null);
    }

    /**
     * Whether the pin may name an instance that this gateway has yet to hear of. Its age is ignored if the instance was
     * never listed here, in case this gateway's clock is fast.
     */
    private boolean mayBeNew(Pin pin, long now) {
        Service service = route.service();
        return route.group().holder().shared()
                && service.members().find(pin.instance(), now) == null
                && (pin.created() == Session.UNDATED
                        || service.identities().find(pin.instance()) == null
                        || service.identities().mayLack(pin, route.config().ttl()));
    }

    private CompletableFuture<Boolean> pinTo(Member member, Reason reason) {
        boolean first = session.pin() == null;
        String from = pinnedInstance();
        return session.pinTo(member.id()).thenApply(written -> {
            reserve(null);
            wrote |= written;
            guessed |= written && session.isGuess();
            claimed |= written && first;
            if (written && !claimed) {
                route.countMove(reason);
                left = left == null ? from : left;
            }
            return written;
        });
    }
}
