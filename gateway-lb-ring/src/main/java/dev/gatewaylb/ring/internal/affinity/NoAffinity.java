package dev.gatewaylb.ring.internal.affinity;

import dev.gatewaylb.ring.internal.http.KeySource;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** {@code sticky: none}: the ring alone decides. */
final class NoAffinity implements Affinity {

    NoAffinity(Context route) {
        route.requireKey();
        route.refuseLearn(Sticky.NONE);
    }

    @Override
    public Holder holder() {
        return Holder.NOBODY;
    }

    @Override
    public Session session(List<Group> groups, Function<KeySource, List<String>> carried, @Nullable String key) {
        return new Session(groups.get(0), key, null);
    }
}
