package dev.gatewaylb.ring.internal.affinity;

import dev.gatewaylb.ring.internal.cluster.Member;
import dev.gatewaylb.ring.pin.Pin;
import java.util.HexFormat;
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
    private final @Nullable String fallback;

    /** The value that has the pin. */
    @Nullable
    String live;

    private boolean settled;

    IdSession(LearnedIds ids, Group group, List<String> carried, @Nullable String key) {
        super(group, key != null || carried.isEmpty() ? key : carried.get(0), null);
        this.ids = ids;
        this.carried = carried;
        this.fallback = key;
    }

    /** The pin in the carried value with this index, if it has one. */
    abstract @Nullable Pin pinIn(int index, long now);

    /**
     * A pin to an instance that this gateway has not heard of. It is not named as the id names it, since a pin's name may
     * be taken for an address.
     */
    static Pin unheardOf(long token, long created, long now) {
        return new Pin("unknown-" + HexFormat.of().toHexDigits(token), created, now);
    }

    /** Of several ids, one whose instance is there is live, and then the latest. The registry may tell of more later. */
    @Override
    public final CompletableFuture<Void> refresh(long now) {
        if (!settled) {
            pin = null;
            for (int i = 0; i < carried.size(); i++) {
                Pin found = pinIn(i, now);
                boolean present = found != null && group.service().members().find(found.instance(), now) != null;
                if (found != null
                        && (pin == null || (present != settled ? present : found.created() > pin.created()))) {
                    pin = found;
                    live = carried.get(i);
                    key = live;
                    settled = present;
                }
            }
        }
        return DONE;
    }

    @Override
    public final boolean claims() {
        return carried.isEmpty() || (live == null && fallback != null);
    }

    @Override
    public final CompletableFuture<Boolean> pinTo(String instance) {
        settled = true;
        return super.pinTo(instance);
    }

    @Override
    public void used(@Nullable Member member, boolean renews, long now) {
        if (member != null) {
            member.sawCookie(now);
        }
        ids.arrived(carried, live != null && settled);
    }

    @Override
    final void keepAlive() {
        Pin held = pin;
        long now = group.service().now();
        Member member = held == null ? null : group.service().members().find(held.instance(), now);
        if (member != null) {
            member.sawCookie(now);
        }
    }
}
