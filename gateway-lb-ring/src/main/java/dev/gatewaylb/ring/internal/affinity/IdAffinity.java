package dev.gatewaylb.ring.internal.affinity;

import dev.gatewaylb.ring.internal.http.KeySource;

/** The modes whose pin is in the backend's own id. Each need only make its {@link IdSession}. */
abstract class IdAffinity implements Affinity {

    final LearnedIds ids;

    IdAffinity(Context route, Sticky mode, String remedy) {
        this.ids = new LearnedIds(route, route.requireLearn(mode), remedy);
    }

    @Override
    public final Holder holder() {
        return Holder.CLIENT;
    }

    @Override
    public final KeySource carrier() {
        return ids.source;
    }
}
