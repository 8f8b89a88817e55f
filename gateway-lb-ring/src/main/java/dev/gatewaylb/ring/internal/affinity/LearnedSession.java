package dev.gatewaylb.ring.internal.affinity;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.gatewaylb.ring.internal.cluster.Decision;
import dev.gatewaylb.ring.internal.cluster.Member;
import dev.gatewaylb.ring.internal.http.IdScanner;
import dev.gatewaylb.ring.internal.http.IssuedId;
import dev.gatewaylb.ring.internal.http.RequestText;
import dev.gatewaylb.ring.internal.http.RequestView;
import dev.gatewaylb.ring.internal.store.PinTable;
import dev.gatewaylb.ring.pin.Digest;
import dev.gatewaylb.ring.pin.Pin;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;

/** A stored session under {@code learn}. Its id comes before its key, but counts only if a backend issued it. */
final class LearnedSession extends StoreSession implements IdsInTransit {

    private final LearnedIds ids;
    private final List<String> carried;

    /** The key that takes over if nobody issued an id that the request has. */
    private final @Nullable String fallback;

    /** The id that has the pin. */
    private @Nullable String live;

    private boolean resolved;
    private boolean unsure;

    LearnedSession(
            StoreAffinity affinity, LearnedIds ids, List<Group> groups, @Nullable String key, List<String> carried) {
        super(affinity, groups, carried.isEmpty() ? key : carried.get(0));
        this.ids = ids;
        this.carried = carried;
        this.fallback = key;
        this.resolved = carried.isEmpty();
    }

    @Override
    public boolean hasId() {
        return !carried.isEmpty();
    }

    @Override
    public boolean claims() {
        return live == null && fallback != null;
    }

    @Override
    public CompletableFuture<Void> find(Search search, long now) {
        if (resolved) {
            // An id has been looked for everywhere already.
            return search == Search.EVERYWHERE && !claims() ? DONE : super.find(search, now);
        }
        boolean peeks = search == Search.WITHOUT_A_TRACE;
        return resolve(at -> peeks ? look(at, true) : lookUp(at, now))
                .thenCompose(byKey -> byKey ? super.find(search, now) : DONE);
    }

    /**
     * True if the id may have a pin that cannot be found now. Another instance would answer it by starting a new
     * session.
     */
    @Override
    public boolean isInDoubt(boolean strict) {
        return (unsure && pin == null) || super.isInDoubt(strict);
    }

    /** Looks for the live id. Yields true if there is none, and the key takes over. */
    private CompletableFuture<Boolean> resolve(Function<Digest, CompletableFuture<Held>> lookUp) {
        resolved = true;
        CompletableFuture<Void> search = DONE;
        for (String id : carried) {
            search = search.thenCompose(done -> isSettled() ? DONE : consider(id, lookUp));
        }
        return search.thenApply(done -> {
            if (claims()) {
                useKey(fallback);
            }
            return claims();
        });
    }

    /** A browser sends its most specific cookie first, and a backend reads that one. It counts while its instance is there. */
    private boolean isSettled() {
        return pin != null && isPresent(pin);
    }

    private CompletableFuture<Void> consider(String id, Function<Digest, CompletableFuture<Held>> lookUp) {
        Digest at = id.equals(key) ? requireNonNull(digest) : Digest.of(id);
        return lookUp.apply(at).thenAccept(held -> {
            Pin found = held.found().pin();
            unsure |= !held.found().sure();
            if (found != null && (pin == null || isPresent(found))) {
                live = id;
                key = id;
                digest = at;
                take(held);
            }
        });
    }

    private CompletableFuture<Held> lookUp(Digest at, long now) {
        Held cached = cached(at, now);
        return cached != null ? completedFuture(cached) : storeStarted().thenCompose(done -> look(at, false));
    }

    @Override
    public void used(@Nullable Member member, boolean renews, long now) {
        super.used(member, renews, now);
        if (!isInDoubt(false)) {
            ids.arrived(carried, live != null);
        }
    }

    @Override
    public boolean readsBody(String method) {
        return ids.places.expectsInBody(method, carried);
    }

    @Override
    public IdScanner scanner(Member member, HttpHeaders response, Runnable pinned) {
        return ids.places.scanner(
                response, id -> learn(id, member).thenRun(pinned).thenApply(done -> ""));
    }

    @Override
    public boolean needsResponse() {
        return true;
    }

    @Override
    public CompletableFuture<Void> respond(RequestView request, Decision decision, int status, HttpHeaders response) {
        String id = ids.places.issuedBy(request, response, group.service().now());
        String old = live;
        // A header has no way to delete an id, but MCP defines one. For other APIs a DELETE is about the resource.
        boolean mcpEnded = status / 100 == 2
                && request.method().equals("DELETE")
                && ids.source.name().equalsIgnoreCase("Mcp-Session-Id");
        if (mcpEnded || IssuedId.DELETED.equals(id)) {
            // The store may have been unable to say which id is live.
            String ended = old != null ? old : carried.isEmpty() ? null : carried.get(0);
            return ended == null ? DONE : ask(timeout -> table.remove(Digest.of(ended), timeout));
        }
        if (id == null) {
            return DONE;
        }
        if (old != null && !carried.contains(id) && !RequestText.tooLong(id) && ids.places.replaces(response, id)) {
            group.replacedIds().add(Digest.of(old), table);
        }
        return learn(id, requireNonNull(decision.member()));
    }

    /** A stream can issue an id at any time, so each has a timeout of its own. */
    private CompletableFuture<Void> learn(String id, Member issuer) {
        // An id that the client sent and the backend echoes was not issued by that backend.
        if (carried.contains(id) || RequestText.tooLong(id)) {
            return DONE;
        }
        // In the answer about one resource, the same field may name another, which has its own instance.
        if (!carried.isEmpty() && (ids.places.inBody() || ids.places.inLocation())) {
            return pinIssued(id, issuer);
        }
        Digest issued = Digest.of(id);
        group.replacedIds().keep(issued);
        PinTable own = group.openedStore();
        return own.put(issued, issuer.id(), affinity.timeout).thenAccept(learned -> {
            synchronized (this) {
                table = own;
                digest = issued;
                pin = learned;
            }
        });
    }
}
