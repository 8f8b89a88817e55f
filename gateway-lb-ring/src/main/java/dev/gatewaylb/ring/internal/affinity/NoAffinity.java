package dev.gatewaylb.ring.internal.affinity;

import java.util.List;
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
    public Session session(Group group, List<String> carried, @Nullable String key) {
        return new Session(group, key, null);
    }
}
