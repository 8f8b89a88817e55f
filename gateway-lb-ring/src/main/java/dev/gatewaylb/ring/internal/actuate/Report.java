package dev.gatewaylb.ring.internal.actuate;

import com.dynatrace.hash4j.distinctcount.UltraLogLog;
import dev.gatewaylb.ring.internal.affinity.SeenSessions;
import java.net.URLDecoder;
import java.net.URLEncoder;
import java.nio.charset.StandardCharsets;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.StringJoiner;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One gateway's use of every instance, by service and then by instance. Its text is a stored format: a version, and then
 * a line for each instance. A later release may add words to a line's end. A sketch is a line for an instance with no
 * name and no use, followed by the version and the sketch in base64.
 *
 * @param sketches the sessions that carry their own pin, by service and then by version
 */
record Report(Map<String, Map<String, Usage>> services, Map<String, Map<String, UltraLogLog>> sketches) {
    private static final String VERSION = "1";
    private static final Usage UNUSED = new Usage(Usage.Takes.NOTHING, 0, 0, 0, 0, Usage.NEVER, 0);
    /** Of more instances, the text says only that there are too many. */
    static final int MOST_LINES = 20_000;

    String text() {
        if (services.values().stream().mapToInt(Map::size).sum() > MOST_LINES) {
            return "too many instances";
        }
        StringJoiner lines = new StringJoiner("\n").add(VERSION);
        services.forEach((service, instances) ->
                instances.forEach((instance, usage) -> lines.add(line(service, instance, usage))));
        sketches.forEach((service, versions) -> versions.forEach((version, sketch) -> lines.add(String.join(
                " ",
                line(service, "", UNUSED),
                URLEncoder.encode(version, StandardCharsets.UTF_8),
                Base64.getEncoder().encodeToString(sketch.getState())))));
        return lines.toString();
    }

    private static String line(String service, String instance, Usage usage) {
        return Stream.of(
                        URLEncoder.encode(service, StandardCharsets.UTF_8),
                        URLEncoder.encode(instance, StandardCharsets.UTF_8),
                        Formats.label(usage.takes()),
                        usage.inFlight(),
                        usage.ownPins(),
                        usage.copies(),
                        usage.pinsLeft(),
                        usage.sinceCookie(),
                        usage.cookieLeft())
                .map(String::valueOf)
                .collect(Collectors.joining(" "));
    }

    /** Null if this release cannot read it. */
    static @Nullable Report parse(String text) {
        List<String> lines = text.lines().toList();
        if (lines.isEmpty() || !lines.get(0).equals(VERSION)) {
            return null;
        }
        Map<String, Map<String, Usage>> services = new HashMap<>();
        Map<String, Map<String, UltraLogLog>> sketches = new HashMap<>();
        try {
            for (String line : lines.subList(1, lines.size())) {
                String[] words = line.split(" ", -1);
                String service = URLDecoder.decode(words[0], StandardCharsets.UTF_8);
                if (words[1].isEmpty()) {
                    UltraLogLog sketch = SeenSessions.emptySketch()
                            .add(UltraLogLog.wrap(Base64.getDecoder().decode(words[10])));
                    sketches.computeIfAbsent(service, id -> new HashMap<>())
                            .put(URLDecoder.decode(words[9], StandardCharsets.UTF_8), sketch);
                    continue;
                }
                Usage usage = new Usage(
                        Usage.Takes.valueOf(words[2].toUpperCase(Locale.ROOT)),
                        Integer.parseInt(words[3]),
                        Long.parseLong(words[4]),
                        Long.parseLong(words[5]),
                        Long.parseLong(words[6]),
                        Long.parseLong(words[7]),
                        Long.parseLong(words[8]));
                services.computeIfAbsent(service, id -> new HashMap<>())
                        .put(URLDecoder.decode(words[1], StandardCharsets.UTF_8), usage);
            }
        } catch (IllegalArgumentException | IndexOutOfBoundsException malformed) {
            return null;
        }
        return new Report(services, sketches);
    }

    Map<String, Usage> of(String service) {
        return services.getOrDefault(service, Map.of());
    }
}
