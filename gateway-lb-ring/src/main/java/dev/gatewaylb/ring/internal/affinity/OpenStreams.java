package dev.gatewaylb.ring.internal.affinity;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** Keeps a group's pins alive under streams and WebSockets, whose sessions are in use though no request comes. */
public final class OpenStreams {

    /** A stream's pin is renewed at this fraction of the ttl. */
    private static final int RENEW_AT = 8;

    /** At its end too, unless it was shorter than this fraction, as most chunked responses are. */
    private static final int BRIEF = 64;

    private final Group group;

    /** When each stream's pin was last kept alive. The gateway's connections bound it. */
    private final Map<Session, Long> renewed = new ConcurrentHashMap<>();

    OpenStreams(Group group) {
        this.group = group;
    }

    public void opened(Session session) {
        if (group.holder() != Affinity.Holder.NOBODY) {
            renewed.put(session, group.service().now());
        }
    }

    public void closed(Session session) {
        Long last = renewed.remove(session);
        if (last != null && group.service().now() - last >= group.ttl().toMillis() / BRIEF) {
            session.keepAlive();
        }
    }

    public void renew() {
        long now = group.service().now();
        long due = now - group.ttl().toMillis() / RENEW_AT;
        renewed.forEach((session, last) -> {
            if (last <= due && renewed.replace(session, last, now)) {
                session.keepAlive();
            }
        });
    }
}
