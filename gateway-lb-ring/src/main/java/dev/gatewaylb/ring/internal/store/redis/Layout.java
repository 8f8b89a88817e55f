package dev.gatewaylb.ring.internal.store.redis;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.gatewaylb.ring.pin.Digest;
import dev.gatewaylb.ring.pin.Pin;
import io.lettuce.core.cluster.SlotHash;
import java.net.URLEncoder;
import java.time.Duration;
import java.util.HexFormat;
import java.util.stream.IntStream;

/**
 * The names and values in Redis. They are a stored format: two releases share them during an upgrade.
 *
 * <p>Pins are split into partitions, each in one hash slot with its own log of changes. So a script can change a pin and
 * log that atomically, also on a cluster.
 */
final class Layout {

    /** A set of partitions fits in a {@code long}. */
    static final int PARTITIONS = 64;

    static final Duration LOG_LIFE = Duration.ofHours(1);

    private static final String[] TAGS = tags();
    private static final HexFormat HEX = HexFormat.of();

    private final String root;

    Layout(String prefix) {
        root = prefix + "v1:";
    }

    /** Names a group, in characters that mean nothing to Redis or to the log. */
    static String scope(String service, String group) {
        return escape(service) + '/' + escape(group);
    }

    static String escape(String name) {
        return URLEncoder.encode(name, UTF_8);
    }

    static int partition(Digest id) {
        return (int) (id.high() >>> 58);
    }

    static String format(Digest id) {
        return HEX.toHexDigits(id.high()) + HEX.toHexDigits(id.low());
    }

    static Digest parseId(String hex) {
        return new Digest(HexFormat.fromHexDigitsToLong(hex, 0, 16), HexFormat.fromHexDigitsToLong(hex, 16, 32));
    }

    static String format(Pin pin) {
        return pin.created() + " " + pin.lastUsed() + " " + pin.instance();
    }

    static Pin parsePin(String record) {
        String[] parts = record.split(" ", 3);
        // Many pins share few instances.
        return new Pin(parts[2].intern(), Long.parseLong(parts[0]), Long.parseLong(parts[1]));
    }

    String pin(Digest id) {
        return in(partition(id)) + "pin:" + format(id);
    }

    String once(int partition, String scope) {
        return in(partition) + "once:" + scope;
    }

    String again(int partition, String scope) {
        return in(partition) + "again:" + scope;
    }

    String log(int partition) {
        return in(partition) + "log";
    }

    String head(int partition) {
        return in(partition) + "head";
    }

    String[] heads() {
        return IntStream.range(0, PARTITIONS).mapToObj(this::head).toArray(String[]::new);
    }

    String drains() {
        return root + "drains";
    }

    /** Never exists. */
    String probe() {
        return root + "probe";
    }

    private String in(int partition) {
        return root + '{' + TAGS[partition] + "}:";
    }

    /** The least number in each 64th of the hash slots, so that a cluster's nodes get equal shares. */
    private static String[] tags() {
        String[] tags = new String[PARTITIONS];
        for (int number = 0, missing = PARTITIONS; missing > 0; number++) {
            int partition = SlotHash.getSlot(Integer.toString(number)) / (SlotHash.SLOT_COUNT / PARTITIONS);
            if (tags[partition] == null) {
                tags[partition] = Integer.toString(number);
                missing--;
            }
        }
        return tags;
    }
}
