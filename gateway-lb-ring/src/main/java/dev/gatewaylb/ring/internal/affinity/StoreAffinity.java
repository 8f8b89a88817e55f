package dev.gatewaylb.ring.internal.affinity;

import java.time.Duration;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;

/** The modes that keep pins by key in a store. Each need only open its store. */
abstract class StoreAffinity implements Affinity {

    final Context route;
    private final Holder holder;

    /** The longest that one request waits for the store, over all its calls. */
    final Duration timeout;

    StoreAffinity(Context route, Holder holder, Duration timeout) {
        route.requireKey();
        this.route = route;
        this.holder = holder;
        this.timeout = timeout;
    }

    @Override
    public final Holder holder() {
        return holder;
    }

    @Override
    public final Session session(Group group, HttpHeaders request, @Nullable String key, @Nullable String issuedId) {
        return route.learn() == null
                ? new StoreSession(this, group, key)
                : new LearnedSession(this, group, key, issuedId);
    }

    @Override
    public final boolean needsResponse() {
        return route.learn() != null;
    }
}
