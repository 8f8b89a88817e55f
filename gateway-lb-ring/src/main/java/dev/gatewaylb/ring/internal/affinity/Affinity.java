package dev.gatewaylb.ring.internal.affinity;

import dev.gatewaylb.ring.internal.RingClock;
import dev.gatewaylb.ring.internal.Warnings;
import dev.gatewaylb.ring.internal.cluster.Member;
import dev.gatewaylb.ring.internal.config.CookieSettings;
import dev.gatewaylb.ring.internal.http.IdPlaces;
import dev.gatewaylb.ring.internal.http.KeySource;
import dev.gatewaylb.ring.internal.store.PinTable;
import dev.gatewaylb.ring.internal.store.Replica;
import dev.gatewaylb.ring.internal.store.Sharing;
import java.time.Duration;
import java.util.List;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.support.StaticListableBeanFactory;

/**
 * How one route keeps its sessions: a value of {@code sticky}. For each request it makes a {@link Session}, which finds
 * the pin, writes it and adds to the response. To add a mode, implement this and list it in {@link Sticky}.
 */
public interface Affinity {

    /** Who holds a session's pin. It is all that the decision and the endpoint need to know of a mode. */
    enum Holder {
        NOBODY,
        GATEWAY,
        SHARED_STORE,
        /** Such pins cannot be counted, so a session reports each use to {@link Member#sawCookie}. */
        CLIENT;

        /** Whether the gateway looks pins up by key, and so can count them. */
        public boolean stored() {
            return this == GATEWAY || this == SHARED_STORE;
        }

        /** Whether a pin may come from another gateway. */
        public boolean shared() {
            return this == SHARED_STORE || this == CLIENT;
        }
    }

    /**
     * What the application offers to keep pins in.
     *
     * @param sharings Redis if it has that, and the peers
     * @param auto what {@code sticky: auto} comes to
     */
    record Stores(
            RingClock clock, int shards, Supplier<List<Sharing>> sharings, Supplier<Sticky> auto, BeanFactory beans) {

        /** Without an application. */
        public Stores(RingClock clock, int shards, Sharing... sharings) {
            this(clock, shards, () -> List.of(sharings), () -> Sticky.MEMORY, new StaticListableBeanFactory());
        }

        public @Nullable Sharing sharing(Sticky mode) {
            return sharings.get().stream()
                    .filter(each -> each.mode().equals(mode.name()))
                    .findFirst()
                    .orElse(null);
        }
    }

    /**
     * The route that an affinity is for.
     *
     * @param groups the names under which its sessions may be. New ones go under the first.
     * @param keyed whether it has a {@code key}
     * @param seal null without secrets
     */
    record Context(
            String name,
            String service,
            List<String> groups,
            Duration ttl,
            long maxPins,
            boolean keyed,
            @Nullable IdPlaces learn,
            CookieSettings cookies,
            @Nullable CookieSeal seal,
            Stores stores,
            Warnings warnings) {

        CookieSeal requireSecret(Sticky mode) {
            if (seal == null) {
                throw new IllegalArgumentException("sticky: " + mode + " needs a secret in gateway.ring.secrets,"
                        + " the same on every gateway; " + CookieSettings.HOW_TO_MAKE_A_SECRET);
            }
            return seal;
        }

        IdPlaces requireLearn(Sticky mode) {
            if (learn == null) {
                throw new IllegalArgumentException(
                        "sticky: " + mode + " needs learn, to know where the backend's session id is,"
                                + " as in learn: cookie:JSESSIONID; for a backend that issues none, use sticky: cookie");
            }
            return learn;
        }

        Replica replica() {
            return new Replica(stores.shards(), ttl, maxPins, stores.clock());
        }

        void requireKey() {
            if (!keyed && learn == null) {
                throw new IllegalArgumentException(
                        "it has no key; give one, as in Ring=header:X-User-Id, or use learn or sticky: cookie");
            }
        }

        void refuseLearn(Sticky mode) {
            if (learn != null) {
                throw new IllegalArgumentException("learn is '" + learn.sent() + "', which sticky: " + mode
                        + " cannot store; use sticky: auto, or sealed-id, which needs no store");
            }
        }
    }

    Holder holder();

    /** Opens the store of one of the route's groups, if the mode has one. Only the group's first route is asked. */
    default @Nullable PinTable openStore(String group) {
        return null;
    }

    /** The longest that one request waits for the store. */
    default Duration timeout() {
        return Duration.ZERO;
    }

    /** Where a request carries its pin or its session id; null if the mode goes by the key alone. */
    default @Nullable KeySource carrier() {
        return null;
    }

    /**
     * Begins a request's session.
     *
     * @param groups the route's own, and then those of its former groups that have a table
     * @param carried gives the values that the request has in a place such as the {@link #carrier()}
     */
    Session session(List<Group> groups, Function<KeySource, List<String>> carried, @Nullable String key);
}
