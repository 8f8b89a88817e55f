package dev.gatewaylb.ring.internal.affinity;

import dev.gatewaylb.ring.internal.http.KeySource;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The modes that keep pins by key in a store. Each need only open its store. */
abstract class StoreAffinity implements Affinity {

    final Context route;
    private final Holder holder;

    /** Null without {@code learn}. */
    final @Nullable LearnedIds ids;

    /** The longest that one request waits for the store, over all its calls. */
    final Duration timeout;

    StoreAffinity(Context route, Holder holder, Duration timeout) {
        route.requireKey();
        this.route = route;
        this.holder = holder;
        KeySource learn = route.learn();
        this.ids = learn == null
                ? null
                : new LearnedIds(
                        route,
                        learn,
                        holder == Holder.GATEWAY
                                ? "Its pins belong to one gateway process: with several, or to outlast a restart, use sticky: sealed-id."
                                : "Check that ttl is no shorter than the backend's session timeout, and that all its routes have the same group.");
        this.timeout = timeout;
    }

    @Override
    public final Holder holder() {
        return holder;
    }

    @Override
    public final Session session(Group group, List<String> carried, @Nullable String key) {
        return ids == null ? new StoreSession(this, group, key) : new LearnedSession(this, ids, group, key, carried);
    }

    @Override
    public final @Nullable KeySource carrier() {
        return route.learn();
    }
}
