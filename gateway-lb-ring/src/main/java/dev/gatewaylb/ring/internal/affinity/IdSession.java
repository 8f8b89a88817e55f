package dev.gatewaylb.ring.internal.affinity;

import dev.gatewaylb.ring.internal.cluster.Member;
import dev.gatewaylb.ring.pin.Pin;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * A session whose id names its instance, so that the gateway keeps nothing. It cannot rewrite that pin either: after a
 * failover the session is on its stand-in until that issues an id of its own.
 */
abstract class IdSession extends Session {

    final LearnedIds ids;
    final List<String> carried;
    private final boolean keyed;

    /** What places the request if no id names an instance. */
    private final @Nullable String fallback;

    /** The value that has the pin. */
    @Nullable
    String live;

    private boolean repinned;

    IdSession(LearnedIds ids, Group group, List<String> carried, @Nullable String key) {
        super(group, key, null);
        this.ids = ids;
        this.carried = carried;
        this.fallback = key != null || carried.isEmpty() ? key : carried.get(0);
        this.keyed = key != null;
        this.key = fallback;
    }

    /** The pin in the carried value with this index, if it has one. */
    abstract @Nullable Pin pinIn(int index, long now);

    /** Takes the first id whose instance is there. It reads them anew each time, as the registry may have told of another. */
    @Override
    public CompletableFuture<Void> find(Search search, long now) {
        if (!repinned) {
            pin = null;
            live = null;
            for (int i = 0; i < carried.size(); i++) {
                Pin found = pinIn(i, now);
                if (found != null && (pin == null || (!isPresent(pin) && isPresent(found)))) {
                    pin = found;
                    live = carried.get(i);
                }
            }
            key = live != null ? live : fallback;
        }
        return DONE;
    }

    @Override
    public final boolean hasId() {
        return !carried.isEmpty();
    }

    @Override
    public final boolean claims() {
        return carried.isEmpty() || (live == null && keyed);
    }

    @Override
    public final CompletableFuture<Boolean> pinTo(String instance) {
        repinned = true;
        return super.pinTo(instance);
    }

    @Override
    public final void used(@Nullable Member member, boolean renews, long now) {
        saw(member, now);
        ids.arrived(carried, live != null);
    }

    @Override
    final void keepAlive() {
        Pin held = pin;
        long now = group.service().now();
        saw(held == null ? null : group.service().members().find(held.instance(), now), now);
    }

    /** A request without an id counts as a session only once its response issues one. */
    private void saw(@Nullable Member member, long now) {
        if (member != null && live != null && !repinned) {
            group.saw(member, SeenSessions.hash(live), now);
        } else if (member != null) {
            member.sawCookie(now);
        }
    }
}
