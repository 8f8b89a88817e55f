package dev.gatewaylb.ring.internal.affinity;

import static java.util.Objects.requireNonNull;

import dev.gatewaylb.ring.internal.config.Setting;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** A value of {@code sticky}, and the one list of the classes behind those values. */
public record Sticky(String name) {

    /** It stands for another, which is chosen as a route is parsed. */
    public static final Sticky AUTO = new Sticky("auto");

    public static final Sticky NONE = new Sticky("none");
    public static final Sticky MEMORY = new Sticky("memory");
    public static final Sticky COOKIE = new Sticky("cookie");
    public static final Sticky REDIS = new Sticky("redis");

    public static final Sticky PEERS = new Sticky("peers");
    public static final Sticky SEALED_ID = new Sticky("sealed-id");
    public static final Sticky ID_SUFFIX = new Sticky("id-suffix");

    private static final String BEAN = "bean:";
    private static final Map<Sticky, Function<Affinity.Context, Affinity>> MODES = new LinkedHashMap<>();

    static {
        MODES.put(AUTO, route -> route.stores().auto().get().affinity(route));
        MODES.put(NONE, NoAffinity::new);
        MODES.put(MEMORY, StoreAffinity::memory);
        MODES.put(COOKIE, CookieAffinity::new);
        MODES.put(REDIS, SharedAffinity::redis);
        MODES.put(PEERS, SharedAffinity::peers);
        MODES.put(SEALED_ID, SealedIdAffinity::new);
        MODES.put(ID_SUFFIX, IdSuffixAffinity::new);
    }

    /** The value that this text spells, or null. A bean's name keeps its case. */
    public static @Nullable Sticky parse(String text) {
        if (text.regionMatches(true, 0, BEAN, 0, BEAN.length())) {
            String bean = text.substring(BEAN.length()).strip();
            return bean.isEmpty() ? null : new Sticky(BEAN + bean);
        }
        return MODES.keySet().stream()
                .filter(mode -> Setting.loose(mode.name).equals(Setting.loose(text)))
                .findFirst()
                .orElse(null);
    }

    /** All values, for an error message. */
    public static String choices() {
        return MODES.keySet().stream()
                .map(Sticky::name)
                .collect(Collectors.joining(", ", "one of ", ", " + BEAN + "NAME"));
    }

    /** Whether the pin is in the backend's own id, so that the gateway keeps none. */
    public boolean isInId() {
        return equals(SEALED_ID) || equals(ID_SUFFIX);
    }

    /** Whether every gateway has the whole table, by Redis or the peers. */
    public boolean isReplicated() {
        return equals(REDIS) || equals(PEERS);
    }

    public boolean isBean() {
        return name.startsWith(BEAN);
    }

    /**
     * Makes a route's affinity, which opens nothing yet.
     *
     * @throws IllegalArgumentException if the mode cannot work on that route
     */
    public Affinity affinity(Affinity.Context route) {
        return isBean()
                ? BeanAffinity.of(route, name.substring(BEAN.length()))
                : requireNonNull(MODES.get(this)).apply(route);
    }

    @Override
    public String toString() {
        return name;
    }
}
