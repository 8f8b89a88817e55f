package dev.gatewaylb.ring.internal.affinity;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.gatewaylb.ring.internal.cluster.Decision;
import dev.gatewaylb.ring.internal.cluster.Member;
import dev.gatewaylb.ring.internal.http.RequestView;
import dev.gatewaylb.ring.pin.Digest;
import dev.gatewaylb.ring.pin.Pin;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;

/**
 * One request's view of its session. It finds the pin, keeps it, and adds to the response. As it stands it never has a
 * pin; a mode overrides what it needs. Futures complete normally, and at once unless a server had to be asked.
 */
public class Session {

    /** How far to look for the pin. */
    public enum Search {
        /** Before a decision. It need not ask a server for a pin that a claim would find. */
        NEARBY,
        /** Wherever it may be, unless this request has looked there. */
        EVERYWHERE,
        /** As a request would, but leaving no trace in any store. */
        WITHOUT_A_TRACE
    }

    /** The creation time of a pin that records none. */
    public static final long UNDATED = 0;

    static final CompletableFuture<Void> DONE = completedFuture(null);

    final Group group;

    @Nullable
    String key;

    @Nullable
    Pin pin;

    Session(Group group, @Nullable String key, @Nullable Pin pin) {
        this.group = group;
        this.key = key;
        this.pin = pin;
    }

    /** What the ring places the session by. */
    public final @Nullable String key() {
        return key;
    }

    public final @Nullable Pin pin() {
        return pin;
    }

    /** Whether the request has an id, known or not, where the route's {@code learn} says. */
    public boolean hasId() {
        return false;
    }

    /** Whether placing this request pins it. */
    public boolean claims() {
        return false;
    }

    final boolean isPresent(Pin at) {
        return group.service().members().find(at.instance(), group.service().now()) != null;
    }

    /** Whether the session may have a pin that cannot be had now. {@code strict} is for a route that allows no guess. */
    public boolean isInDoubt(boolean strict) {
        return false;
    }

    /** Whether the pin that was written just now may differ from another gateway's, which this one cannot ask. */
    public boolean isGuess() {
        return false;
    }

    /** Brings the pin up to date. */
    public CompletableFuture<Void> find(Search search, long now) {
        return DONE;
    }

    /** Claims or moves the pin. If another request was first, takes its pin and yields false. */
    public CompletableFuture<Boolean> pinTo(String instance) {
        long now = group.service().now();
        pin = new Pin(instance, now, now);
        return completedFuture(true);
    }

    /** Records a request, and where it goes. {@code renews} is false if the pin must not be kept alive by it. */
    public void used(@Nullable Member member, boolean renews, long now) {}

    /** When each member refused to begin this session, or 0; null if none did. */
    public final @Nullable ToLongFunction<Member> refusals() {
        return key == null || !claims() ? null : group.refusalsOf(key);
    }

    /** The instance has turned away the request that made the pin. Drops the pin, so that the next try goes to another. */
    public CompletableFuture<?> refusedBy(Member member) {
        pin = null;
        return key == null ? DONE : group.openedStore().markRefusal(Digest.of(key), member.token(), Duration.ZERO);
    }

    /** Says that a request which followed the pin is over, or has an answer. */
    public void answeredBy(Member member, boolean refused) {}

    /** Keeps the pin alive under a stream. Another thread calls it, and nothing waits for it. */
    void keepAlive() {}

    /** The instance that another request has moved the pin to, as far as this process knows; null if none has. */
    @Nullable
    String movedTo() {
        return null;
    }

    /** Pins a key that the instance has just given the client, unless that has a pin. */
    public CompletableFuture<Void> pinIssued(String issued, Member issuer) {
        return DONE;
    }

    /** Ends the pin that a search without a trace has found, or would have. */
    public CompletableFuture<Void> forget(Duration wait) {
        return DONE;
    }

    /** The backend has said that the session is over. A pin that is in the backend's own id ends with that. */
    public CompletableFuture<Void> release() {
        return DONE;
    }

    /**
     * Whether {@link #respond} must see the final response. If not, it sees each attempt's, which costs less. An
     * attempt may change the answer.
     */
    public boolean needsResponse() {
        return false;
    }

    /** Adds to the instance's final response, or learns from it. The response waits for the future. */
    public CompletableFuture<Void> respond(RequestView request, Decision decision, int status, HttpHeaders response) {
        return DONE;
    }
}
