package dev.gatewaylb.ring.internal.cluster;

import dev.gatewaylb.ring.internal.store.ManagedPinStore;
import dev.gatewaylb.ring.pin.Digest;
import dev.gatewaylb.ring.pin.Pin;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** Keeps a group's pins alive under streams and WebSockets, whose sessions are in use though no request comes. */
final class OpenStreams {

    /** A stream's pin is renewed at this fraction of the ttl. */
    private static final int RENEW_AT = 8;

    /** At its end too, unless it was shorter than this fraction, as most chunked responses are. */
    private static final int BRIEF = 64;

    private final Group group;
    private final ManagedPinStore store;

    /** When each stream's pin was last kept alive. The gateway's connections bound it. */
    private final Map<Visit, Long> renewed = new ConcurrentHashMap<>();

    OpenStreams(Group group, ManagedPinStore store) {
        this.group = group;
        this.store = store;
    }

    void opened(Visit visit) {
        renewed.put(visit, group.service().now());
    }

    void closed(Visit visit) {
        Long last = renewed.remove(visit);
        if (last != null && group.service().now() - last >= group.ttl().toMillis() / BRIEF) {
            visit.keepAlive(this);
        }
    }

    void renew() {
        long now = group.service().now();
        long due = now - group.ttl().toMillis() / RENEW_AT;
        renewed.forEach((visit, last) -> {
            if (last <= due && renewed.replace(visit, last, now)) {
                visit.keepAlive(this);
            }
        });
    }

    @SuppressWarnings("FutureReturnValueIgnored") // A store's futures do not fail, and nothing waits for a renewal.
    void keepAlive(@Nullable Digest key, Pin pin) {
        if (group.sticky() == Sticky.COOKIE) {
            store.put(Digest.of(Group.sessionOf(pin)), pin.instance(), group.timeout());
            long now = group.service().now();
            Member member = group.service().members().find(pin.instance(), now);
            if (member != null) {
                member.sawCookie(now);
            }
        } else if (key != null) {
            Pin held = store.cached(key);
            if (held != null) {
                store.renew(key, held);
            } else {
                store.find(key, group.timeout()).thenAccept(found -> found.ifPresent(live -> store.renew(key, live)));
            }
        }
    }

    /** Whether a stream has kept this cookie's pin in use. */
    boolean keptAlive(Pin pin) {
        return store.cached(Digest.of(Group.sessionOf(pin))) != null;
    }
}
