package dev.gatewaylb.ring.simulation;

import dev.gatewaylb.ring.internal.cluster.Decision;
import dev.gatewaylb.ring.internal.cluster.Reason;
import dev.gatewaylb.ring.internal.http.RequestView;
import dev.gatewaylb.ring.internal.request.Admission;
import dev.gatewaylb.ring.internal.request.RingRequest;
import dev.gatewaylb.ring.internal.request.Sent;
import dev.gatewaylb.ring.internal.route.Route;
import dev.gatewaylb.ring.pin.Pin;
import java.io.IOException;
import java.net.ConnectException;
import java.net.URI;
import org.springframework.http.HttpHeaders;
import reactor.core.publisher.Mono;

/** One request, taken through a gateway as a stack with {@code Retry=2} would. */
@SuppressWarnings("StaticAssignmentOfThrowable") // Shared, as stack traces would take most of the time.
final class Exchange {

    private record Get(String method, HttpHeaders headers, URI uri, String originalPath) implements RequestView {}

    private static final URI ROOT = URI.create("/");
    private static final IOException REFUSED = traceless(new ConnectException("Connection refused"));
    private static final IOException UNREACHED = traceless(new ConnectException("Connection timed out"));
    private static final IOException RESET = traceless(new IOException("Connection reset"));
    private static final IOException TIMED_OUT = traceless(new IOException("Read timed out"));

    private final Schedule schedule;
    private final RingRequest request;
    final Gateway gateway;
    final Visitor user;
    /** Stands for the process that took the request. */
    final Route route;

    /** What the shared store had when the request came. */
    final Host stored;
    /** What this gateway had last seen of the pin. */
    final Host seen;

    final long sentAt;

    Host holder;
    /** Whether this request began the session, which is then wherever it is answered. */
    boolean began;

    /** Whether it is placed without the pin that only the store has. */
    boolean guessed;

    boolean refusedByHolder;
    boolean retried;
    private final long heldSince;
    private boolean moved;
    /** Whether the session moved to a pin that was there already, and so may be of any age. */
    private boolean foundPin;

    private Host target;
    private Reason reason;

    Exchange(Schedule schedule, Gateway gateway, Visitor user) {
        this.schedule = schedule;
        this.gateway = gateway;
        this.user = user;
        this.holder = user.holder;
        this.sentAt = schedule.now;
        this.heldSince = user.heldSince;
        this.route = gateway.route;
        this.seen = gateway.seen[user.index];
        Pin pin = schedule.pins.isEmpty() ? null : schedule.pins.get(user.storedAs());
        this.stored = pin == null ? null : schedule.host(pin.instance());
        this.request = Admission.admit(gateway.route, new Get("GET", user.headers, ROOT, "/"), Mono::just, Mono::error)
                .block();
    }

    private static IOException traceless(IOException error) {
        error.setStackTrace(new StackTraceElement[0]);
        return error;
    }

    private enum Result {
        ANSWERED,
        FAILED,
        FAILS_OVER,
        GIVEN_UP,
        WAITS
    }

    /** Returns whether the request is still waiting for a frozen backend. */
    boolean send() {
        Result result = Result.FAILED;
        for (int pass = 0; pass < 3 && result == Result.FAILED; pass++) {
            request.beginAttempt();
            do {
                result = attempt();
                retried = true;
            } while (result == Result.FAILS_OVER);
        }
        if (result == Result.ANSWERED) {
            commit();
        }
        if (result != Result.WAITS) {
            request.end();
        }
        return result == Result.WAITS;
    }

    private Result attempt() {
        Decision decision = request.choose(null).getNow(null);
        reason = decision.reason();
        if (decision.member() == null) {
            return Result.GIVEN_UP;
        }
        target = schedule.host(decision.member().id());
        schedule.log(this, "goes to", target, reason);
        if (schedule.oracle.asked(this, target, reason)) {
            moveTo(target);
        }
        began |= reason == Reason.NEW;
        // The store hears of this move later, even if its pin has been away and back by then.
        user.split |= reason == Reason.GONE && !gateway.reachesStore;
        if (guessed || gateway.reachesStore) {
            // A lagging request renews no copy, which a fast clock may then expire.
            boolean kept = !guessed && !(reason == Reason.LAGGING && schedule.skewed);
            gateway.seen[user.index] = kept ? holder : null;
        } else if (gateway.seen[user.index] != holder) {
            // Its outdated copy may have moved.
            gateway.seen[user.index] = null;
        }
        if (user.lost && seen != holder && gateway.reachesStore) {
            // An outdated copy may have restored the pin, though its stand-in is the holder.
            Pin restored = schedule.pins.get(user.storedAs());
            user.split |=
                    stored == null && restored != null && !restored.instance().equals(holder.id);
        }
        return deliver(gateway.link(target));
    }

    private Result deliver(Gateway.Link link) {
        int luck = schedule.random.nextInt(30);
        if (link.cut || target.state == Host.State.FROZEN) {
            link.owed = Math.max(link.owed, 0);
            if (luck < 10) {
                return link.cut ? failed(UNREACHED, Sent.NOTHING) : failed(TIMED_OUT, Sent.PERHAPS);
            }
            boolean patient = luck < 20 && !link.cut && reason == Reason.PINNED && !moved;
            return patient ? Result.WAITS : Result.GIVEN_UP;
        }
        link.owed = -1;
        if (target.state == Host.State.STOPPED) {
            link.failedAt = schedule.now;
            refusedByHolder |= target == holder;
            return failed(REFUSED, Sent.NOTHING);
        }
        if (target.state == Host.State.BROKEN || (luck == 0 && schedule.troubled)) {
            boolean counts = target.state == Host.State.BROKEN || link.failedAt != Schedule.NEVER;
            link.failedAt = counts ? schedule.now : link.failedAt;
            return failed(RESET, Sent.PERHAPS);
        }
        request.responded(luck == 1 ? 500 : 200, HttpHeaders.EMPTY).join();
        // A move of an outdated copy is a write that the store has missed.
        user.split |= guessed && reason.moves();
        if (target != holder && !guessed && (began || reason.moves())) {
            moveTo(target);
        }
        return luck == 1 ? Result.FAILED : Result.ANSWERED;
    }

    private Result failed(IOException error, Sent sent) {
        schedule.log(this, "fails:", error.getMessage(), "");
        return request.failed(error, sent) ? Result.FAILS_OVER : Result.FAILED;
    }

    /** A cookie's pin moves only when the client gets the response. */
    private void moveTo(Host host) {
        holder = host;
        moved = true;
        refusedByHolder = false;
        gateway.seen[user.index] = host;
        user.split |= !gateway.reachesStore;
        foundPin = user.split && (reason == Reason.PINNED || stored == host);
        if (schedule.setup.mode() != Setup.Mode.COOKIE) {
            settle();
        }
    }

    private void settle() {
        if (user.holder != null && user.holder != holder && !began) {
            user.moves.add(new Visitor.Move(user.holder, route, schedule.now));
        }
        user.holder = holder;
        user.heldSince = foundPin ? 0 : schedule.now;
        user.movedAt = gateway.route;
    }

    private boolean commit() {
        if (moved) {
            settle();
        }
        user.servedAt = target == holder ? schedule.now : user.servedAt;
        if (!request.needsResponse()) {
            return false;
        }
        HttpHeaders response = new HttpHeaders();
        response.set(HttpHeaders.CONTENT_LENGTH, "0");
        request.beforeCommit(200, response).join();
        return user.keepCookie(response);
    }

    /** Lets a waiting request end, unless its backend is still frozen. */
    boolean resume() {
        if (route != gateway.route || target.state == Host.State.STOPPED) {
            request.end();
            return true;
        }
        if (gateway.isDark(target)) {
            return false;
        }
        schedule.log(this, "is answered late by", target, "");
        request.responded(200, HttpHeaders.EMPTY).join();
        if (commit()) {
            schedule.oracle.renewedLate(this);
            // The cookie is the old one again.
            user.holder = holder;
            user.heldSince = heldSince;
        }
        request.end();
        return true;
    }

    @Override
    public String toString() {
        return user + " of " + holder + " at " + gateway;
    }
}
