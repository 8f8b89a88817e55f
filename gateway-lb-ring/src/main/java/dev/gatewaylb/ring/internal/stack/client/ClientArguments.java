package dev.gatewaylb.ring.internal.stack.client;

import dev.gatewaylb.ring.internal.affinity.Sticky;
import dev.gatewaylb.ring.internal.config.Setting;
import dev.gatewaylb.ring.internal.http.KeySource;
import dev.gatewaylb.ring.internal.route.RouteConfig;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Checks what is set under {@code gateway.ring.services.<id>} for the application's own calls. */
public final class ClientArguments {

    /** In place of {@code gateway.ring.defaults}: a client has no pins unless it asks, and cannot do the others. */
    private static final Map<String, String> OWN_DEFAULTS =
            Map.of("sticky", "none", "learn", "off", "load-factor", "off", "on-missing-key", "spread");

    private ClientArguments() {}

    /**
     * Returns the arguments of the {@code Ring} that the calls get.
     *
     * @param prefix goes before an argument's name in errors
     * @throws IllegalArgumentException naming the property, its value and what would be right
     */
    public static Map<String, String> check(Map<String, String> given, RouteConfig defaults, String prefix) {
        Map<String, String> all = new HashMap<>(OWN_DEFAULTS);
        all.putAll(given);
        RouteConfig arguments = defaults.with(all, prefix);
        if (!given.containsKey("key") || arguments.key().sources().isEmpty()) {
            throw new IllegalArgumentException(prefix + "key is missing; give one, such as header:X-User-Id. The"
                    + " settings there (" + String.join(", ", given.keySet()) + ") are for this application's own calls"
                    + " to the service, while a route's go in the arguments of its Ring");
        }
        for (KeySource source : arguments.key().sources()) {
            if (!readable(source)) {
                throw new Setting(prefix + "key", arguments.key().toString())
                        .wrong("made of header:NAME, cookie:NAME, query:NAME or path; a client's call has no "
                                + source);
            }
        }
        if (arguments.sticky().equals(Sticky.COOKIE)) {
            throw new Setting(prefix + "sticky", "cookie")
                    .wrong("none, auto, memory, redis, peers or bean:NAME; a client keeps no cookie");
        }
        if (arguments.sticky().isInId()) {
            throw new Setting(prefix + "sticky", arguments.sticky().name())
                    .wrong("none, auto, memory, redis, peers or bean:NAME; a client learns no session id");
        }
        boolean shared =
                !arguments.sticky().equals(Sticky.NONE) && !arguments.sticky().equals(Sticky.MEMORY);
        if (shared && arguments.group().isEmpty()) {
            throw new IllegalArgumentException(prefix + "group is missing; sticky: " + arguments.sticky()
                    + " needs the group of the gateway's route, as /actuator/ring shows it");
        }
        for (String name : List.of("group", "ttl", "max-pins")) {
            String value = given.get(name);
            if (value != null && arguments.sticky().equals(Sticky.NONE)) {
                throw new Setting(prefix + name, value).wrong("left out with sticky: none");
            }
        }
        if (arguments.sticky().equals(Sticky.NONE)) {
            // Not the default group, whose routes may have pins.
            all.put("group", "clients");
        }
        return Map.copyOf(all);
    }

    /** The host of a client's call is the service's id, so it is no key. */
    private static boolean readable(KeySource source) {
        return switch (source.kind()) {
            case HEADER, COOKIE, QUERY -> true;
            case PATH -> source.name().isEmpty();
            case HOST, IP, PRINCIPAL, CLAIM, BEAN, BODY -> false;
        };
    }
}
