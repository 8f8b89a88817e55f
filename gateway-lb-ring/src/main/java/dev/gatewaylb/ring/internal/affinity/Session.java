package dev.gatewaylb.ring.internal.affinity;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.gatewaylb.ring.internal.cluster.Decision;
import dev.gatewaylb.ring.internal.cluster.Member;
import dev.gatewaylb.ring.internal.http.IdScanner;
import dev.gatewaylb.ring.internal.http.RequestView;
import dev.gatewaylb.ring.pin.Pin;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;

/**
 * One request's view of its session: the key, and the pin as far as it is known. As it stands it never has a pin; a mode
 * overrides what it needs. Futures complete normally, and at once unless a server had to be asked.
 */
public class Session {

    /** When a pin was made that does not say. */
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

    /** Whether placing this request pins it. */
    public boolean claims() {
        return false;
    }

    /** Brings the pin up to date before a decision. It need not ask a server for one that a claim would find. */
    public CompletableFuture<Void> refresh(long now) {
        return DONE;
    }

    /** Looks for a pin wherever it may be, unless this request has done that. */
    public CompletableFuture<Void> find() {
        return DONE;
    }

    /** Finds the pin as a request would, but leaves no trace in any store. */
    public CompletableFuture<Void> peek(long now) {
        return refresh(now);
    }

    /** Claims or moves the pin. If another request was first, takes its pin and yields false. */
    public CompletableFuture<Boolean> pinTo(String instance) {
        long now = group.service().now();
        pin = new Pin(instance, now, now);
        return completedFuture(true);
    }

    /** The backend has said that the session is over. A pin that is in the backend's own id ends with that. */
    public CompletableFuture<Void> release() {
        return DONE;
    }

    /** The identity of the pinned instance; null without a pin, and if that has only a name of its own for it. */
    public @Nullable String pinnedInstance() {
        return pin == null ? null : pin.instance();
    }

    /** Records a request, and where it goes. {@code renews} is false if the pin must not be kept alive by it. */
    public void used(@Nullable Member member, boolean renews, long now) {}

    /** Equal for one client's requests; null if only its address tells. */
    public @Nullable Object client() {
        return key;
    }

    /** The client's ids whose seal has opened, and must come off before the backend sees them. */
    public List<String> sealedIds() {
        return List.of();
    }

    /** Whether the response's body may hold a new id, and so must not be compressed. */
    public boolean readsBody() {
        return false;
    }

    /** For a session that {@link #readsBody}: deals with the id in this instance's response as the body passes. */
    public IdScanner scanner(Member member, HttpHeaders response) {
        throw new IllegalStateException("This session reads no body");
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

    /** Keeps the pin alive under a stream. Another thread calls it, and nothing waits for it. */
    void keepAlive() {}
}
