package dev.gatewaylb.ring.internal.affinity;

import static java.util.Objects.requireNonNull;

import dev.gatewaylb.ring.internal.cluster.Decision;
import dev.gatewaylb.ring.internal.http.IssuedId;
import dev.gatewaylb.ring.internal.http.KeySource;
import dev.gatewaylb.ring.internal.http.RequestText;
import dev.gatewaylb.ring.internal.http.RequestView;
import dev.gatewaylb.ring.pin.Digest;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;

/** A stored session under {@code learn}. Its id comes before its key, but counts only if a backend issued it. */
final class LearnedSession extends StoreSession {

    private final @Nullable String issuedId;

    /** The key that takes over if nobody issued the id. */
    private @Nullable String fallback;

    private boolean byId;

    LearnedSession(StoreAffinity affinity, Group group, @Nullable String key, @Nullable String issuedId) {
        super(affinity, group, issuedId != null ? issuedId : key);
        this.issuedId = issuedId;
        this.byId = issuedId != null;
        this.fallback = byId ? key : null;
    }

    @Override
    public boolean claims() {
        return !byId && super.claims();
    }

    @Override
    public CompletableFuture<Void> refresh(long now) {
        CompletableFuture<Void> cached = super.refresh(now);
        if (!byId || pin != null) {
            return cached;
        }
        return find().thenCompose(searched -> {
            if (pin == null && fallback != null) {
                useKey(fallback);
                byId = false;
                fallback = null;
            }
            return super.refresh(now);
        });
    }

    @Override
    public CompletableFuture<Void> respond(RequestView request, Decision decision, int status, HttpHeaders response) {
        KeySource source = requireNonNull(affinity.route.learn());
        String id = IssuedId.in(response, source, group.service().now());
        // A header has no way to delete an id, but MCP defines one. For other APIs a DELETE is about the resource.
        boolean mcpEnded = status / 100 == 2
                && request.method().equals("DELETE")
                && source.name().equalsIgnoreCase("Mcp-Session-Id");
        if (mcpEnded || IssuedId.DELETED.equals(id)) {
            return forgetRequestsId();
        }
        // An echo of what the client sent is not the backend's word.
        if (id == null || id.equals(issuedId) || RequestText.tooLong(id)) {
            return DONE;
        }
        Digest issued = Digest.of(id);
        String instance = requireNonNull(decision.member()).id();
        return ask(timeout -> store().put(issued, instance, timeout)).thenCompose(learned -> {
            synchronized (this) {
                digest = issued;
                pin = learned;
            }
            return forgetRequestsId();
        });
    }

    private CompletableFuture<Void> forgetRequestsId() {
        String id = issuedId;
        return id == null ? DONE : ask(timeout -> store().remove(Digest.of(id), timeout));
    }
}
