package dev.gatewaylb.ring.internal.affinity;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.gatewaylb.ring.internal.cluster.Decision;
import dev.gatewaylb.ring.internal.cluster.Member;
import dev.gatewaylb.ring.internal.http.IdScanner;
import dev.gatewaylb.ring.internal.http.IssuedId;
import dev.gatewaylb.ring.internal.http.RequestText;
import dev.gatewaylb.ring.internal.http.RequestView;
import dev.gatewaylb.ring.pin.Digest;
import dev.gatewaylb.ring.pin.Pin;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;

/** A stored session under {@code learn}. Its id comes before its key, but counts only if a backend issued it. */
final class LearnedSession extends StoreSession {

    private final LearnedIds ids;
    private final List<String> carried;

    /** The key that takes over if nobody issued an id that the request has. */
    private final @Nullable String fallback;

    /** The id that has the pin. */
    private @Nullable String live;

    private boolean resolved;

    LearnedSession(StoreAffinity affinity, LearnedIds ids, Group group, @Nullable String key, List<String> carried) {
        super(affinity, group, carried.isEmpty() ? key : carried.get(0));
        this.ids = ids;
        this.carried = carried;
        this.fallback = key;
        this.resolved = carried.isEmpty();
    }

    @Override
    public boolean claims() {
        return live == null && fallback != null;
    }

    @Override
    public CompletableFuture<Void> refresh(long now) {
        if (resolved) {
            return super.refresh(now);
        }
        return resolve(at -> lookUp(at, now)).thenCompose(byKey -> byKey ? super.refresh(now) : storeStarted());
    }

    @Override
    public CompletableFuture<Void> peek(long now) {
        return resolve(this::peekAt).thenCompose(byKey -> byKey ? super.peek(now) : DONE);
    }

    /** Looks for the live id. Yields true if there is none, and the key takes over. */
    private CompletableFuture<Boolean> resolve(Function<Digest, CompletableFuture<Optional<Pin>>> lookUp) {
        resolved = true;
        CompletableFuture<Void> search = DONE;
        for (String id : carried) {
            search = search.thenCompose(done -> consider(id, lookUp));
        }
        return search.thenApply(done -> {
            if (claims()) {
                useKey(fallback);
            }
            return claims();
        });
    }

    /** Of several ids with a pin, the latest is live: the backend issued it when it no longer knew the others. */
    private CompletableFuture<Void> consider(String id, Function<Digest, CompletableFuture<Optional<Pin>>> lookUp) {
        Digest at = id.equals(key) ? requireNonNull(digest) : Digest.of(id);
        return lookUp.apply(at).thenAccept(found -> {
            if (found.isPresent() && (pin == null || found.get().created() > pin.created())) {
                live = id;
                key = id;
                digest = at;
                pin = found.get();
            }
        });
    }

    private CompletableFuture<Optional<Pin>> lookUp(Digest at, long now) {
        Pin cached = store().cached(at, now);
        return cached != null ? completedFuture(Optional.of(cached)) : ask(timeout -> store().find(at, timeout));
    }

    /** An id has been looked for already. */
    @Override
    public CompletableFuture<Void> find() {
        return claims() ? super.find() : DONE;
    }

    @Override
    public void used(@Nullable Member member, boolean renews, long now) {
        super.used(member, renews, now);
        ids.arrived(carried, live != null);
    }

    @Override
    public boolean readsBody() {
        return ids.expectedInBody(carried);
    }

    @Override
    public IdScanner scanner(Member member, HttpHeaders response) {
        return ids.scanner(response, id -> learn(id, member).thenApply(done -> ""));
    }

    @Override
    public boolean needsResponse() {
        return true;
    }

    @Override
    public CompletableFuture<Void> respond(RequestView request, Decision decision, int status, HttpHeaders response) {
        String id = IssuedId.in(response, ids.source, group.service().now());
        String old = live;
        // A header has no way to delete an id, but MCP defines one. For other APIs a DELETE is about the resource.
        boolean mcpEnded = status / 100 == 2
                && request.method().equals("DELETE")
                && ids.source.name().equalsIgnoreCase("Mcp-Session-Id");
        if (mcpEnded || IssuedId.DELETED.equals(id)) {
            // The store may have been unable to say which id is live.
            String ended = old != null ? old : carried.isEmpty() ? null : carried.get(0);
            return ended == null ? DONE : ask(timeout -> store().remove(Digest.of(ended), timeout));
        }
        // An echo of what the client sent is not the backend's word.
        if (id == null || carried.contains(id) || RequestText.tooLong(id)) {
            return DONE;
        }
        if (old != null) {
            group.replacedIds().add(Digest.of(old));
        }
        return learn(id, requireNonNull(decision.member()));
    }

    private CompletableFuture<Void> learn(String id, Member issuer) {
        Digest issued = Digest.of(id);
        group.replacedIds().keep(issued);
        return ask(timeout -> store().put(issued, issuer.id(), timeout)).thenAccept(learned -> {
            synchronized (this) {
                digest = issued;
                pin = learned;
            }
        });
    }
}
