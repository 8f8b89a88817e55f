package dev.gatewaylb.ring.autoconfigure;

import dev.gatewaylb.ring.internal.cluster.Ejection;
import dev.gatewaylb.ring.internal.cluster.ServiceSettings;
import dev.gatewaylb.ring.internal.placement.Placement;
import dev.gatewaylb.ring.internal.route.RingArguments;
import dev.gatewaylb.ring.internal.route.RingSettings;
import dev.gatewaylb.ring.internal.route.Setting;
import dev.gatewaylb.ring.internal.stack.client.ClientArguments;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
import org.springframework.core.env.Environment;

/** Checks the properties, and fills in their defaults. */
final class SettingsReader {

    private static final int MOST_SHARDS = 1024;

    private SettingsReader() {}

    /** @throws IllegalArgumentException naming the property, its value and what would be right */
    static RingSettings read(Environment environment) {
        RingProperties given = PropertyBinder.bind(environment);
        Section ring = Section.RING;
        ServiceSettings everyService = service(ring, given.everyService(), ServiceSettings.DEFAULT);
        RingArguments defaults = RingArguments.DEFAULT.with(
                PropertyBinder.defaults(environment), ring.under("defaults").prefix());
        Map<String, ServiceSettings> services = new HashMap<>();
        Map<String, Map<String, String>> clients = new HashMap<>();
        Objects.requireNonNullElse(given.services(), Map.<String, RingProperties.OneService>of())
                .forEach((id, one) -> {
                    Section own = ring.under("services." + id);
                    services.put(id.toLowerCase(Locale.ROOT), service(own, one, everyService));
                    if (!one.arguments().isEmpty()) {
                        clients.put(id, ClientArguments.check(one.arguments(), defaults, own.prefix()));
                    }
                });
        int shards = Math.min(64, 4 * Runtime.getRuntime().availableProcessors());
        return new RingSettings(
                !Boolean.FALSE.equals(given.enabled()),
                ring.read("shards", given.shards(), value -> (int) value.whole(0, MOST_SHARDS), shards),
                defaults,
                CookieReader.read(given.cookie()),
                everyService,
                Map.copyOf(services),
                Map.copyOf(clients));
    }

    private static ServiceSettings service(Section at, RingProperties.OneService given, ServiceSettings base) {
        RingProperties.Ejecting ejecting = given.ejection();
        ServiceSettings settings = new ServiceSettings(
                at.read(
                        "placement",
                        given.placement(),
                        value -> value.oneOf("ring", "nginx").equals("nginx"),
                        base.nginx()),
                at.read(
                        "virtual-nodes",
                        given.virtualNodes(),
                        value -> (int) value.whole(1, Placement.MAX_POINTS),
                        base.virtualNodes()),
                at.read("refresh-interval", given.refreshInterval(), Setting::duration, base.refreshInterval()),
                at.read("empty-grace", given.emptyGrace(), Setting::durationOrOff, base.emptyGrace()),
                at.read("warm-up", given.warmUp(), Setting::durationOrOff, base.warmUp()),
                at.read("linger", given.linger(), Setting::durationOrOff, base.linger()),
                ejecting == null ? base.ejection() : ejection(at.under("ejection"), ejecting, base.ejection()));
        if (settings.nginx() && given.virtualNodes() != null) {
            throw at.setting("virtual-nodes", given.virtualNodes())
                    .wrong("left out with placement: nginx, which has 160 points for each unit of weight");
        }
        if (settings.nginx() && !settings.warmUp().isZero()) {
            throw at.setting("warm-up", settings.warmUp())
                    .wrong("off with placement: nginx, whose owners cannot change gradually");
        }
        return settings;
    }

    private static Ejection ejection(Section at, RingProperties.Ejecting given, Ejection base) {
        Duration first = at.read("duration", given.duration(), Setting::duration, base.duration());
        Duration longest = at.read(
                "max-duration",
                given.maxDuration(),
                Setting::duration,
                first.compareTo(base.maxDuration()) > 0 ? first : base.maxDuration());
        if (longest.compareTo(first) < 0) {
            throw at.setting("max-duration", given.maxDuration()).wrong("at least the duration, " + first);
        }
        List<String> statuses = given.statuses();
        return new Ejection(
                at.read(
                        "failures",
                        given.failures(),
                        value -> value.off() ? 0 : (int) value.whole(0, 1_000_000),
                        base.failures()),
                first,
                longest,
                at.read(
                        "max-percent",
                        given.maxPercent(),
                        value -> (double) new Setting(value.name(), value.text().replace("%", "")).whole(0, 100) / 100,
                        base.maxShare()),
                statuses == null
                        ? base.statuses()
                        : statuses.stream()
                                .map(status ->
                                        (int) at.setting("statuses", status).whole(400, 599))
                                .collect(Collectors.toUnmodifiableSet()));
    }
}
