package dev.gatewaylb.ring.internal.affinity;

import dev.gatewaylb.ring.internal.RingClock;
import dev.gatewaylb.ring.internal.cluster.Decider;
import dev.gatewaylb.ring.internal.cluster.Member;
import dev.gatewaylb.ring.internal.cluster.Query;
import dev.gatewaylb.ring.internal.http.RequestView;
import dev.gatewaylb.ring.pin.Pin;
import java.time.Duration;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * A group's streams and WebSockets, whose sessions are in use though no request comes. It keeps their pins alive, and
 * closes those whose sessions the operator wants elsewhere. It also closes a WebSocket whose session has moved, so that a
 * room is not split between two instances.
 */
public final class OpenStreams {

    /** A stream's pin is renewed at this fraction of the ttl. */
    private static final int RENEW_AT = 8;

    /** A pin is also renewed when its stream ends, unless the stream lasted less than this fraction of the ttl. */
    private static final int BRIEF = 64;

    /** A chunked response gets this long to show that it is a page and no stream. */
    private static final long PAGE_NANOS = Duration.ofSeconds(1).toNanos();

    /**
     * For this long, the gateway assumes that the suppliers would allow a reconnect the same instances as the stream's
     * request. If they allow no other, closing the stream would only bring it back.
     */
    private static final long VERDICT_MILLIS = 60_000;

    /** Looking for moves costs a lookup for each socket, so it is done only this often. */
    private static final long LOOK_MILLIS = 1_000;

    private static final class Open {
        final Member member;
        final RequestView request;
        final @Nullable Set<String> eligible;
        final long opened;
        final long openedNanos;
        volatile long renewed;
        boolean disconnected;

        Open(Member member, RequestView request, @Nullable Set<String> eligible, RingClock clock) {
            this.member = member;
            this.request = request;
            this.openedNanos = clock.nanos();
            this.eligible = eligible;
            this.opened = clock.millis();
            this.renewed = opened;
        }

        void disconnect() {
            if (!disconnected) {
                disconnected = true;
                request.disconnect();
            }
        }
    }

    private final Group group;

    /** Its size is bounded by the gateway's open connections. */
    private final Map<Session, Open> streams = new ConcurrentHashMap<>();

    private long lookedAt;

    OpenStreams(Group group) {
        this.group = group;
    }

    public void opened(Session session, Member member, RequestView request, @Nullable Set<String> eligible) {
        streams.put(session, new Open(member, request, eligible, group.service().clock()));
    }

    public void closed(Session session) {
        Open open = streams.remove(session);
        if (open != null && group.service().now() - open.renewed >= group.ttl().toMillis() / BRIEF) {
            session.keepAlive();
        }
    }

    /** One thread calls it, several times a second. */
    public void tend() {
        long now = group.service().now();
        long due = now - group.ttl().toMillis() / RENEW_AT;
        boolean looks = Math.abs(now - lookedAt) >= LOOK_MILLIS;
        lookedAt = looks ? now : lookedAt;
        streams.forEach((session, open) -> {
            if (looks && isLeftBehind(session, open)) {
                open.disconnect();
            }
            if (open.renewed <= due) {
                open.renewed = now;
                session.keepAlive();
            }
            closeIfEvicted(session, open, now);
        });
    }

    /** In place of {@link #tend}, once the group is closed and has no pins to renew. Returns whether any stream is left. */
    public boolean windDown() {
        long now = group.service().now();
        streams.forEach((session, open) -> closeIfEvicted(session, open, now));
        return !streams.isEmpty();
    }

    private void closeIfEvicted(Session session, Open open, long now) {
        if (open.member.draining() && !open.disconnected && isEvicted(session, open, now)) {
            open.disconnect();
        }
    }

    /** Any other response is left to finish, since it may be a download or an answer that cannot be had again. */
    private static boolean isLeftBehind(Session session, Open open) {
        String home = open.request.isUpgrade() ? session.movedTo() : null;
        return home != null && !home.equals(open.member.id());
    }

    /** True from the moment when the session's next request would move, so that the client reconnects elsewhere. */
    private boolean isEvicted(Session session, Open open, long now) {
        Pin pin = session.pin();
        String key = session.key();
        String name = key != null ? key : pin != null ? Query.keyOf(pin) : Long.toString(open.openedNanos);
        Set<String> eligible = now - open.opened < VERDICT_MILLIS ? open.eligible : null;
        return (open.request.isUpgrade() || group.service().clock().nanos() - open.openedNanos >= PAGE_NANOS)
                && Decider.evicts(group.service().members(), open.member, name, eligible, now);
    }
}
