package dev.gatewaylb.ring.internal.affinity;

import dev.gatewaylb.ring.internal.http.KeySource;
import dev.gatewaylb.ring.internal.store.PinTable;

/** The modes whose pin is in the backend's own id. Each need only make its {@link IdSession}. */
abstract class IdAffinity implements Affinity {

    final LearnedIds ids;
    private final Context route;

    IdAffinity(Context route, Sticky mode, String remedy) {
        this.route = route;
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

    /** The table holds no pins, only the notes of which instances have refused a key. */
    @Override
    public final PinTable openStore(String group) {
        return new PinTable(route.replica(), null);
    }
}
