package dev.gatewaylb.ring.internal.request;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.gatewaylb.ring.internal.affinity.Session;
import dev.gatewaylb.ring.internal.cluster.Decision;
import dev.gatewaylb.ring.internal.cluster.Member;
import dev.gatewaylb.ring.internal.cluster.Members;
import dev.gatewaylb.ring.internal.cluster.Reason;
import dev.gatewaylb.ring.internal.cluster.Service;
import dev.gatewaylb.ring.internal.route.Route;
import dev.gatewaylb.ring.pin.Pin;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Brings a session's pin in line with a request's decisions. A request that simply follows its pin needs none.
 *
 * <p>A pin whose instance left the registry moves before the request is sent. Any other moves once
 * the stand-in has answered, so that a gateway that can reach nobody scatters nothing.
 */
final class Pinning {

    private final Route route;
    private final Session session;
    private boolean claimed;

    /** Whether the request has waited for the registry, which it does once at most. */
    private boolean caughtUp;

    /** The instance that this request has moved the session off. */
    private @Nullable String left;

    Pinning(Route route, Session session) {
        this.route = route;
        this.session = session;
    }

    /** Whether this request made the session's first pin. */
    boolean claimed() {
        return claimed;
    }

    /** The instance that the session had, if this decision takes it off that. */
    @Nullable
    String previousInstance(Decision decision) {
        String previous = left == null && !claimed && decision.reason().moves() ? session.pinnedInstance() : left;
        Member member = decision.member();
        return member == null || member.id().equals(previous) ? null : previous;
    }

    /** Does what must come before the request is sent. Yields false if that has shown more, so it must decide again. */
    CompletableFuture<Boolean> beforeSending(Decision decision, long now) {
        Service service = route.service();
        Pin pin = session.pin();
        Member member = decision.member();
        if (pin != null && !caughtUp && mayBeNew(pin, now)) {
            caughtUp = true;
            return service.catchUp(pin, route.config().ttl())
                    .thenCompose(done -> session.refresh(service.now()))
                    .thenApply(done -> false);
        }
        if (pin == null && member == null) {
            // The ring has nobody for this key, yet a pin that only a server holds may.
            return session.find().thenApply(done -> session.pin() == null);
        }
        return member != null && (pin == null ? session.claims() : decision.reason() == Reason.GONE)
                ? pinTo(member, decision.reason())
                : completedFuture(true);
    }

    /** Moves a pin that was waiting for the decision's instance to answer. */
    CompletableFuture<Void> afterAnswer(Decision decision) {
        Pin pin = session.pin();
        Member member = requireNonNull(decision.member());
        // A session that this request began is wherever it is answered.
        boolean follows = decision.reason().moves() || (claimed && decision.reason() == Reason.RETRY);
        return follows && pin != null && !pin.instance().equals(member.id())
                ? pinTo(member, decision.reason()).thenAccept(written -> {})
                : completedFuture(null);
    }

    /** Whether the registry may have an instance for the pin by now. An undated pin's may have left and come back. */
    private boolean mayBeNew(Pin pin, long now) {
        Members members = route.service().members();
        return route.group().holder().shared()
                && (members.mayLack(pin, now)
                        || (pin.created() == Session.UNDATED && members.find(pin.instance(), now) == null));
    }

    private CompletableFuture<Boolean> pinTo(Member member, Reason reason) {
        boolean first = session.pin() == null;
        String from = session.pinnedInstance();
        return session.pinTo(member.id()).thenApply(written -> {
            claimed |= written && first;
            if (written && !claimed) {
                route.countMove(reason);
                left = left == null ? from : left;
            }
            return written;
        });
    }
}
