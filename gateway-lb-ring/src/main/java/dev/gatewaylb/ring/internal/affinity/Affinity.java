package dev.gatewaylb.ring.internal.affinity;

import dev.gatewaylb.ring.internal.RingClock;
import dev.gatewaylb.ring.internal.Warnings;
import dev.gatewaylb.ring.internal.cluster.Member;
import dev.gatewaylb.ring.internal.config.CookieSettings;
import dev.gatewaylb.ring.internal.http.KeySource;
import dev.gatewaylb.ring.internal.store.ManagedPinStore;
import dev.gatewaylb.ring.internal.store.MemoryPinStore;
import dev.gatewaylb.ring.internal.store.SharedPinStores;
import java.time.Duration;
import java.util.List;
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

    /** What the application offers to keep pins in. {@code redis} yields null if it has no Redis. */
    record Stores(RingClock clock, int shards, Supplier<@Nullable SharedPinStores> redis, BeanFactory beans) {

        /** Without an application's beans. */
        public Stores(RingClock clock, int shards, Supplier<@Nullable SharedPinStores> redis) {
            this(clock, shards, redis, new StaticListableBeanFactory());
        }
    }

    /** The route that an affinity is for. {@code keyed} says whether it has a {@code key}, and {@code seal} is null without secrets. */
    record Context(
            String name,
            String service,
            String group,
            Duration ttl,
            long maxPins,
            boolean keyed,
            @Nullable KeySource learn,
            CookieSettings cookies,
            @Nullable CookieSeal seal,
            Stores stores,
            Warnings warnings) {

        CookieSeal requireSecret(Sticky mode) {
            if (seal == null) {
                throw new IllegalArgumentException("sticky: " + mode + " needs a secret in gateway.ring.secrets (or in"
                        + " gateway.ring.cookie.secrets), the same on every gateway; "
                        + CookieSettings.HOW_TO_MAKE_A_SECRET);
            }
            return seal;
        }

        KeySource requireLearn(Sticky mode) {
            if (learn == null) {
                throw new IllegalArgumentException(
                        "sticky: " + mode + " needs learn, to know where the backend's session id is,"
                                + " as in learn: cookie:JSESSIONID; for a backend that issues none, use sticky: cookie");
            }
            return learn;
        }

        ManagedPinStore memoryStore() {
            return new MemoryPinStore(stores.shards(), ttl, maxPins, stores.clock());
        }

        void requireKey() {
            if (!keyed && learn == null) {
                throw new IllegalArgumentException(
                        "it has no key; give one, as in Ring=header:X-User-Id, or use learn or sticky: cookie");
            }
        }

        void refuseLearn(Sticky mode) {
            if (learn != null) {
                throw new IllegalArgumentException("learn is '" + learn + "', which sticky: " + mode
                        + " cannot store; use sticky: memory or redis, or sealed-id, which needs no store");
            }
        }
    }

    Holder holder();

    /** Opens the store of the route's group, if the mode has one. Only the group's first route is asked. */
    default @Nullable ManagedPinStore openStore() {
        return null;
    }

    /** Where a request carries its pin or its session id; null if the mode goes by the key alone. */
    default @Nullable KeySource carrier() {
        return null;
    }

    /** Begins a request's session, given the values that it has in the {@link #carrier()}. */
    Session session(Group group, List<String> carried, @Nullable String key);
}
