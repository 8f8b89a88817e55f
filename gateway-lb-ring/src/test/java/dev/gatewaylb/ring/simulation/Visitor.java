package dev.gatewaylb.ring.simulation;

import dev.gatewaylb.ring.internal.route.Route;
import dev.gatewaylb.ring.internal.store.PinIds;
import dev.gatewaylb.ring.pin.Digest;
import dev.gatewaylb.testing.Client;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import org.springframework.http.HttpHeaders;

/** A user with one session, which one backend holds. */
final class Visitor {

    record Move(Host from, Route by, long at) {}

    final List<Move> moves = new ArrayList<>();
    final int index;
    final String key;
    private Digest storedAs;
    HttpHeaders headers = new HttpHeaders();

    /** The backend that holds the session; null before it has begun. */
    Host holder;

    long heldSince;
    long servedAt;
    /** The gateway at which the session last moved. */
    Route movedAt;
    /** Whether the shared store has ever lost its pin. */
    boolean lost;
    /** Whether a gateway has pinned it without the store's word, so that gateways may hold different pins. */
    boolean split;

    Visitor(int index, String key) {
        this.index = index;
        this.key = key;
        headers.set(Client.USER, key);
    }

    Digest storedAs() {
        if (storedAs == null) {
            storedAs = PinIds.of("service\0route".getBytes(StandardCharsets.UTF_8), Digest.of(key));
        }
        return storedAs;
    }

    /** Returns whether the response had a cookie. */
    boolean keepCookie(HttpHeaders response) {
        String line = response.getFirst(HttpHeaders.SET_COOKIE);
        if (line != null) {
            headers = new HttpHeaders();
            headers.set(Client.USER, key);
            headers.set(HttpHeaders.COOKIE, line.substring(0, line.indexOf(';')));
        }
        return line != null;
    }

    @Override
    public String toString() {
        return key;
    }
}
