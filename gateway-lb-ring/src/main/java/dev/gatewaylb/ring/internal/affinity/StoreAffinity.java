package dev.gatewaylb.ring.internal.affinity;

import dev.gatewaylb.ring.internal.http.IdPlaces;
import dev.gatewaylb.ring.internal.http.KeySource;
import dev.gatewaylb.ring.internal.store.Link;
import dev.gatewaylb.ring.internal.store.PinTable;
import dev.gatewaylb.ring.internal.store.Replica;
import java.time.Duration;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The modes that keep pins by key in a table. As it stands it is {@code sticky: memory}, and the others add a link. */
class StoreAffinity implements Affinity {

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
        IdPlaces learn = route.learn();
        this.ids = learn == null
                ? null
                : new LearnedIds(
                        route,
                        learn,
                        holder == Holder.GATEWAY
                                ? "Its pins belong to one gateway process: with several, or to outlast a restart, set gateway.ring.secrets and use sticky: auto."
                                : "Check that ttl is no shorter than the backend's session timeout, and that all its routes have the same learn.");
        this.timeout = timeout;
    }

    static StoreAffinity memory(Context route) {
        return new StoreAffinity(route, Holder.GATEWAY, Duration.ZERO);
    }

    @Nullable
    Link link(String group, Replica replica) {
        return null;
    }

    @Override
    public final PinTable openStore(String group) {
        Replica replica = route.replica();
        return new PinTable(replica, link(group, replica));
    }

    @Override
    public final Duration timeout() {
        return timeout;
    }

    @Override
    public final Holder holder() {
        return holder;
    }

    @Override
    public final Session session(List<Group> groups, Function<KeySource, List<String>> carried, @Nullable String key) {
        return ids == null
                ? new StoreSession(this, groups, key)
                : new LearnedSession(this, ids, groups, key, carried.apply(ids.source));
    }

    @Override
    public final @Nullable KeySource carrier() {
        return ids == null ? null : ids.source;
    }
}
