package dev.gatewaylb.ring;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gatewaylb.ring.internal.route.RouteConfig;
import java.time.Duration;
import java.util.Map;
import org.junit.jupiter.api.Test;

class RingOptionsTest {

    static RouteConfig read(Map<String, String> arguments) {
        return RouteConfig.DEFAULT.with(arguments, "");
    }

    @Test
    void eachOptionMeansWhatItsYamlDoes() {
        RingOptions options = RingOptions.key("header:X", "cookie:c")
                .sticky(RingOptions.Mode.REDIS)
                .ttl(Duration.ofHours(2))
                .maxPins(5)
                .group("g")
                .learnCookie("SID")
                .loadFactor(1.25)
                .rejectMissingKey(true)
                .rejectUnavailable(true);

        assertThat(read(options.arguments()))
                .isEqualTo(read(Map.of(
                        "key", "header:X,cookie:c",
                        "sticky", "redis",
                        "ttl", "2h",
                        "max-pins", "5",
                        "group", "g",
                        "learn", "cookie:SID",
                        "load-factor", "1.25",
                        "on-missing-key", "reject",
                        "on-unavailable", "reject")));
        assertThat(read(options.learnHeader("X-Session").arguments()).learn()).hasToString("header:X-Session");
    }
}
