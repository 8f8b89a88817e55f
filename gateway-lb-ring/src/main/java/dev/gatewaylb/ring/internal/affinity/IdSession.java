package dev.gatewaylb.ring.internal.affinity;

import dev.gatewaylb.ring.internal.cluster.Identities;
import dev.gatewaylb.ring.internal.cluster.Member;
import dev.gatewaylb.ring.internal.cluster.Members;
import dev.gatewaylb.ring.pin.Pin;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * A session whose id names its instance, so that the gateway keeps nothing. It cannot rewrite that pin either: after a
 * failover the session is on its stand-in until that issues an id of its own.
 */
abstract class IdSession extends Session {

    /** Begins the name of an instance that this gateway has not heard of. No client's text follows, nor an address. */
    static final String UNHEARD_OF = "unknown-";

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

    /** Reads the ids anew each time, since the registry may have told of another instance. */
    @Override
    public CompletableFuture<Void> refresh(long now) {
        if (!repinned) {
            pin = null;
            live = null;
            for (int i = 0; i < carried.size(); i++) {
                Pin found = pinIn(i, now);
                if (found != null && (pin == null || outranks(found, pin, now))) {
                    pin = found;
                    live = carried.get(i);
                }
            }
            key = live != null ? live : fallback;
        }
        return DONE;
    }

    /** Of several ids, the live one has its instance there, and is the latest of those. */
    private boolean outranks(Pin one, Pin other, long now) {
        Members members = group.service().members();
        return Comparator.<Pin, Boolean>comparing(each -> members.find(each.instance(), now) != null)
                        .thenComparingLong(Pin::created)
                        .compare(one, other)
                > 0;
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
    public final @Nullable String pinnedInstance() {
        String instance = super.pinnedInstance();
        return instance == null || group.service().identities().find(Identities.tokenOf(instance)) == null
                ? null
                : instance;
    }

    @Override
    public final void used(@Nullable Member member, boolean renews, long now) {
        if (member != null) {
            member.sawCookie(now);
        }
        ids.arrived(carried, live != null);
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
