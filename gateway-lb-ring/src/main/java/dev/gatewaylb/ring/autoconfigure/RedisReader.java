package dev.gatewaylb.ring.autoconfigure;

import dev.gatewaylb.ring.internal.route.Setting;
import dev.gatewaylb.ring.internal.store.redis.RedisSettings;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** Checks {@code gateway.ring.redis}, and fills in its defaults. */
final class RedisReader {

    private static final Section REDIS = Section.RING.under("redis");
    private static final RedisSettings DEFAULT = new RedisSettings(Duration.ofMillis(250), "ring:", 1_000_000);
    private static final Duration LONGEST_TIMEOUT = Duration.ofMinutes(1);
    private static final long FEWEST_PINS = 1_000;
    private static final long MOST_PINS = 100_000_000_000L;

    private RedisReader() {}

    static RedisSettings read(RingProperties.@Nullable Redis given) {
        if (given == null) {
            return DEFAULT;
        }
        return new RedisSettings(
                REDIS.read("timeout", given.timeout(), RedisReader::timeout, DEFAULT.timeout()),
                REDIS.read("key-prefix", given.keyPrefix(), RedisReader::keyPrefix, DEFAULT.keyPrefix()),
                REDIS.read(
                        "max-pins", given.maxPins(), value -> value.whole(FEWEST_PINS, MOST_PINS), DEFAULT.maxPins()));
    }

    private static Duration timeout(Setting value) {
        // A bare number is milliseconds, as elsewhere in Spring, only where it is too large to mean seconds.
        boolean millis = value.text().matches("\\d{1,9}") && Long.parseLong(value.text()) > LONGEST_TIMEOUT.toSeconds();
        Duration timeout = millis ? Duration.ofMillis(Long.parseLong(value.text())) : value.duration();
        if (timeout.compareTo(LONGEST_TIMEOUT) > 0) {
            throw value.wrong("from 1ms to 1m, such as 250ms");
        }
        return timeout;
    }

    private static String keyPrefix(Setting value) {
        return value.matching(
                "[!-~&&[^{}]]{1,100}", "1 to 100 ASCII characters without spaces or braces, such as ring:");
    }
}
