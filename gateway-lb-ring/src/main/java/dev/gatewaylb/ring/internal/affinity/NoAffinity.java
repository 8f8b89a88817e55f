package dev.gatewaylb.ring.internal.affinity;

import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;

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
    public Session session(Group group, HttpHeaders request, @Nullable String key, @Nullable String issuedId) {
        return new Session(group, key, null);
    }
}
