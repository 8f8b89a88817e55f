package dev.gatewaylb.ring.internal.affinity;

import static java.util.Objects.requireNonNull;

import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.Function;

/** A value of {@code sticky}, and the one list of the classes behind those values. */
public record Sticky(String name) {

    public static final Sticky NONE = new Sticky("none");
    public static final Sticky MEMORY = new Sticky("memory");
    public static final Sticky COOKIE = new Sticky("cookie");
    public static final Sticky REDIS = new Sticky("redis");

    private static final Map<Sticky, Function<Affinity.Context, Affinity>> MODES = new LinkedHashMap<>();

    static {
        MODES.put(NONE, NoAffinity::new);
        MODES.put(MEMORY, MemoryAffinity::new);
        MODES.put(COOKIE, CookieAffinity::new);
        MODES.put(REDIS, RedisAffinity::new);
    }

    public static String[] names() {
        return MODES.keySet().stream().map(Sticky::name).toArray(String[]::new);
    }

    /**
     * Makes a route's affinity, which opens nothing yet.
     *
     * @throws IllegalArgumentException if the mode cannot work on that route
     */
    public Affinity affinity(Affinity.Context route) {
        return requireNonNull(MODES.get(this)).apply(route);
    }

    @Override
    public String toString() {
        return name;
    }
}
