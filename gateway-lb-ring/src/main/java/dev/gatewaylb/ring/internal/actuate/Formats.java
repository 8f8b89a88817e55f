package dev.gatewaylb.ring.internal.actuate;

import dev.gatewaylb.ring.internal.affinity.Group;
import dev.gatewaylb.ring.internal.affinity.Sticky;
import dev.gatewaylb.ring.internal.cluster.Member;
import java.time.Instant;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** How values are written for an operator. Times are text, so that no JSON library's settings change them. */
final class Formats {

    /** The scope of a count or a drain that no other gateway shares. */
    static final String LOCAL = "this gateway";

    static final String EVERY = "every gateway";

    private Formats() {}

    static String label(Enum<?> value) {
        return value.name().toLowerCase(Locale.ROOT);
    }

    static String time(long millis) {
        return Instant.ofEpochMilli(millis).toString();
    }

    /** Null for the time 0, which means never. */
    static @Nullable String timeIfEver(long millis) {
        return millis == 0 ? null : time(millis);
    }

    static @Nullable Long secondsSince(long time, long now) {
        return time == 0 ? null : Math.max(0, now - time) / 1000;
    }

    /** Rounded up, so that waiting this long is enough. */
    static long secondsUntil(long time, long now) {
        return time <= now ? 0 : (time - now + 999) / 1000;
    }

    static String count(long count, String thing) {
        return count + " " + thing + (count == 1 ? "" : "s");
    }

    static String span(long seconds) {
        return seconds < 120 ? seconds + " s" : (seconds + 59) / 60 + " min";
    }

    /** Who is missing when the group is cut off. */
    static String absentee(Group group) {
        return group.sticky().equals(Sticky.REDIS) ? "Redis" : "A peer";
    }

    /** Null for no limit. */
    static @Nullable Integer maxSessions(Member member) {
        return member.maxSessions() == Member.NO_LIMIT ? null : member.maxSessions();
    }
}
