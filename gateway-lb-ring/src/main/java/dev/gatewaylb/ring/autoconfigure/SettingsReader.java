package dev.gatewaylb.ring.autoconfigure;

import dev.gatewaylb.ring.balancer.Ejection;
import dev.gatewaylb.ring.balancer.ServiceSettings;
import dev.gatewaylb.ring.client.ClientArguments;
import dev.gatewaylb.ring.hash.Placement;
import dev.gatewaylb.ring.routing.CookieSeal;
import dev.gatewaylb.ring.routing.CookieSettings;
import dev.gatewaylb.ring.routing.RingArguments;
import dev.gatewaylb.ring.routing.RingSettings;
import dev.gatewaylb.ring.routing.Setting;
import java.time.Duration;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Checks the properties under one prefix, and fills in their defaults. */
final class SettingsReader {

    private static final int MOST_SHARDS = 1024;
    private static final int SECRET_BYTES = 32;

    private final String prefix;

    private SettingsReader(String prefix) {
        this.prefix = prefix + '.';
    }

    /** @throws IllegalArgumentException naming the property, its value and what would be right */
    static RingSettings read(RingProperties given) {
        SettingsReader reader = new SettingsReader(RingProperties.PREFIX);
        ServiceSettings everyService = reader.service(given.everyService(), ServiceSettings.DEFAULT);
        Map<String, ServiceSettings> services = new HashMap<>();
        RingArguments defaults = RingArguments.DEFAULT.with(
                Objects.requireNonNullElse(given.defaults(), Map.of()), reader.prefix + "defaults.");
        Map<String, Map<String, String>> clients = new HashMap<>();
        Objects.requireNonNullElse(given.services(), Map.<String, RingProperties.OneService>of())
                .forEach((id, one) -> {
                    SettingsReader own = reader.under("services." + id);
                    services.put(id.toLowerCase(Locale.ROOT), own.service(one, everyService));
                    if (!one.arguments().isEmpty()) {
                        clients.put(id, ClientArguments.check(one.arguments(), defaults, own.prefix));
                    }
                });
        int shards = Math.min(64, 4 * Runtime.getRuntime().availableProcessors());
        return new RingSettings(
                !Boolean.FALSE.equals(given.enabled()),
                reader.read("shards", given.shards(), value -> (int) value.whole(0, MOST_SHARDS), shards),
                defaults,
                reader.under("cookie")
                        .cookie(Objects.requireNonNullElse(
                                given.cookie(),
                                new RingProperties.Cookie(null, null, null, null, null, null, null, null, null))),
                everyService,
                Map.copyOf(services),
                Map.copyOf(clients));
    }

    private SettingsReader under(String name) {
        return new SettingsReader(prefix + name);
    }

    private <T> T read(String name, @Nullable Object value, Function<Setting, T> reader, T otherwise) {
        return value == null ? otherwise : reader.apply(new Setting(prefix + name, value.toString()));
    }

    private ServiceSettings service(RingProperties.OneService given, ServiceSettings base) {
        RingProperties.Ejecting ejecting = given.ejection();
        ServiceSettings settings = new ServiceSettings(
                read(
                        "placement",
                        given.placement(),
                        value -> value.oneOf("ring", "nginx").equals("nginx"),
                        base.nginx()),
                read(
                        "virtual-nodes",
                        given.virtualNodes(),
                        value -> (int) value.whole(1, Placement.MAX_POINTS),
                        base.virtualNodes()),
                read("refresh-interval", given.refreshInterval(), Setting::duration, base.refreshInterval()),
                read("empty-grace", given.emptyGrace(), Setting::durationOrOff, base.emptyGrace()),
                read("warm-up", given.warmUp(), Setting::durationOrOff, base.warmUp()),
                read("linger", given.linger(), Setting::durationOrOff, base.linger()),
                ejecting == null ? base.ejection() : under("ejection").ejection(ejecting, base.ejection()));
        if (settings.nginx() && given.virtualNodes() != null) {
            throw new Setting(prefix + "virtual-nodes", given.virtualNodes().toString())
                    .wrong("left out with placement: nginx, which has 160 points for each unit of weight");
        }
        if (settings.nginx() && !settings.warmUp().isZero()) {
            throw new Setting(prefix + "warm-up", settings.warmUp().toString())
                    .wrong("off with placement: nginx, whose owners cannot change gradually");
        }
        return settings;
    }

    private Ejection ejection(RingProperties.Ejecting given, Ejection base) {
        Duration first = read("duration", given.duration(), Setting::duration, base.duration());
        Duration longest = read(
                "max-duration",
                given.maxDuration(),
                Setting::duration,
                first.compareTo(base.maxDuration()) > 0 ? first : base.maxDuration());
        if (longest.compareTo(first) < 0) {
            throw new Setting(prefix + "max-duration", String.valueOf(given.maxDuration()))
                    .wrong("at least the duration, " + first);
        }
        List<String> statuses = given.statuses();
        return new Ejection(
                read(
                        "failures",
                        given.failures(),
                        value -> value.off() ? 0 : (int) value.whole(0, 1_000_000),
                        base.failures()),
                first,
                longest,
                read(
                        "max-percent",
                        given.maxPercent(),
                        value -> (double) new Setting(value.name(), value.text().replace("%", "")).whole(0, 100) / 100,
                        base.maxShare()),
                statuses == null
                        ? base.statuses()
                        : statuses.stream()
                                .map(status -> (int) new Setting(prefix + "statuses", status).whole(400, 599))
                                .collect(Collectors.toUnmodifiableSet()));
    }

    private CookieSettings cookie(RingProperties.Cookie given) {
        List<String> written = Objects.requireNonNullElse(given.secrets(), List.of());
        List<byte[]> secrets = IntStream.range(0, written.size())
                .filter(i -> !written.get(i).isBlank())
                .mapToObj(i -> secret(i, written.get(i)))
                .toList();
        String name =
                read("name", given.name(), value -> matching(value, "[\\w.-]+", "letters, digits, _, . and -"), "ring");
        String path = read("path", given.path(), value -> matching(value, "/[!-:<-~]*", "a path, such as /"), "/");
        String domain = read(
                "domain",
                given.domain(),
                value -> matching(value, "(\\.?[A-Za-z0-9]+(([.]|-+)[A-Za-z0-9]+)*)?", "a domain, such as example.com"),
                "");
        String sameSite = read("same-site", given.sameSite(), SettingsReader::sameSite, "Lax");
        String secure = read("secure", given.secure(), value -> value.oneOf("auto", "true", "false"), "auto");
        boolean partitioned = Boolean.TRUE.equals(given.partitioned());
        // Browsers drop such a cookie unless it is Secure.
        boolean needsSecure =
                partitioned || sameSite.equals("None") || name.startsWith("__Host-") || name.startsWith("__Secure-");
        if (needsSecure && secure.equals("false")) {
            throw new Setting(prefix + "secure", secure)
                    .wrong("true with same-site: None, partitioned or a name that starts with __");
        }
        Duration maxAge = read("max-age", given.maxAge(), Setting::durationOrOff, Duration.ZERO);
        if (!maxAge.isZero() && maxAge.toSeconds() == 0) {
            throw new Setting(prefix + "max-age", String.valueOf(given.maxAge())).wrong("at least 1s, or off");
        }
        return new CookieSettings(
                secrets.isEmpty() ? null : new CookieSeal(secrets),
                name,
                path,
                domain.isEmpty() ? null : domain,
                maxAge,
                !Boolean.FALSE.equals(given.httpOnly()),
                (secure.equals("auto") && !needsSecure) ? null : !secure.equals("false"),
                sameSite.equals("off") ? null : sameSite,
                partitioned);
    }

    private static String sameSite(Setting value) {
        return value.text().equals("false") ? "off" : value.oneOf("Lax", "Strict", "None", "off");
    }

    private static String matching(Setting value, String pattern, String right) {
        if (value.text().length() > 255 || !value.text().matches(pattern)) {
            throw value.wrong(right);
        }
        return value.text();
    }

    /** Its errors never show the value. */
    private byte[] secret(int index, String text) {
        String problem;
        try {
            byte[] secret =
                    Base64.getDecoder().decode(text.strip().replace('-', '+').replace('_', '/'));
            if (secret.length == SECRET_BYTES) {
                return secret;
            }
            problem = "has " + secret.length + " bytes";
        } catch (IllegalArgumentException e) {
            problem = text.contains("${") ? "is a placeholder that nothing fills" : "is not base64";
        }
        throw new IllegalArgumentException(prefix + "secrets[" + index + "] " + problem + ", but must be "
                + SECRET_BYTES + " bytes in base64; " + CookieSettings.HOW_TO_MAKE_A_SECRET);
    }
}
