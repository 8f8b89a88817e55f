package dev.gatewaylb.ring.internal.affinity;

import dev.gatewaylb.ring.internal.cluster.Member;
import dev.gatewaylb.ring.internal.http.IdScanner;
import java.util.List;
import org.springframework.http.HttpHeaders;

/** Implemented by a {@link Session} whose ids the gateway must change in a request, or look for in a response's body. */
public interface IdsInTransit {

    /** The client's ids whose seal has opened, and must come off before the backend sees them. */
    default List<String> sealedIds() {
        return List.of();
    }

    /** Whether the response's body may hold a new id, and so must not be compressed. */
    boolean readsBody(String method);

    /** A scanner that pins or seals the id as the response's body passes, and then runs {@code pinned}. */
    IdScanner scanner(Member member, HttpHeaders response, Runnable pinned);
}
