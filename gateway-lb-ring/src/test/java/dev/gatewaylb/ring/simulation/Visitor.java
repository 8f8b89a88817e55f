package dev.gatewaylb.ring.simulation;

import dev.gatewaylb.ring.internal.store.PinIds;
import dev.gatewaylb.ring.pin.Digest;
import dev.gatewaylb.testing.Client;
import java.nio.charset.StandardCharsets;
import java.util.HashSet;
import java.util.Set;
import org.springframework.http.HttpHeaders;

/** A user with one session at a time. A backend that lacks it answers by beginning another. */
final class Visitor {

    /** A session, as its backend and its user know it. */
    static final class Session {
        final Host holder;
        final int process;

        /** The earliest time at which its pin can have been made. */
        final long pinnedAt;

        /** The gateway processes through which the holder has served it. */
        final Set<Object> servedBy = new HashSet<>();

        long servedAt;

        /** Whether another backend has been asked for it, after which it counts as destroyed. */
        boolean orphaned;

        long orphanedAt;

        Session(Host holder, long pinnedAt) {
            this.holder = holder;
            this.process = holder.process;
            this.pinnedAt = pinnedAt;
        }

        boolean isAlive() {
            return !orphaned && process == holder.process;
        }
    }

    final int index;
    final String key;

    /** When each address was first tried since the session was last served. */
    final long[] triedAt = new long[Schedule.HOSTS];

    /** When each address was first tried. */
    final long[] pinnedAt = new long[Schedule.HOSTS];

    /** The gateway processes that routed the user without the shared store, and have not agreed with it since. */
    final Set<Object> apart = new HashSet<>();

    HttpHeaders headers = new HttpHeaders();
    Session session;

    /** Whether the shared store has missed a change of its pin or lost it, and has not had the right one since. */
    boolean storeIsBehind;

    long idleFrom;
    private Digest storedAs;

    Visitor(int index, String key) {
        this.index = index;
        this.key = key;
        headers.set(Client.USER, key);
        storedAs = storedAs(key);
    }

    private static Digest storedAs(String key) {
        return PinIds.of("service\0route".getBytes(StandardCharsets.UTF_8), Digest.of(key));
    }

    Digest storedAs() {
        return storedAs;
    }

    /** Keeps the cookie or the id that a response has, and returns whether it had either. */
    boolean keep(HttpHeaders response) {
        String cookie = response.getFirst(HttpHeaders.SET_COOKIE);
        String id = response.getFirst(Setup.ID);
        if (cookie == null && id == null) {
            return false;
        }
        headers = new HttpHeaders();
        headers.set(Client.USER, key);
        if (cookie != null) {
            headers.set(HttpHeaders.COOKIE, cookie.substring(0, cookie.indexOf(';')));
        } else {
            headers.set(Setup.ID, id);
            storedAs = storedAs(id);
        }
        return true;
    }

    @Override
    public String toString() {
        return key;
    }
}
