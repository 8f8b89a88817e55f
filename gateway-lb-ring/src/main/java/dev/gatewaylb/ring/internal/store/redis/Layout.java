package dev.gatewaylb.ring.internal.store.redis;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.gatewaylb.ring.internal.store.PinRecord;
import dev.gatewaylb.ring.internal.store.PinRecord.Origin;
import dev.gatewaylb.ring.internal.store.Roster;
import dev.gatewaylb.ring.pin.Digest;
import dev.gatewaylb.ring.pin.Pin;
import io.lettuce.core.cluster.SlotHash;
import java.net.URLDecoder;
import java.net.URLEncoder;
import java.time.Duration;
import java.util.HexFormat;

/**
 * The names and values in Redis. They are a stored format: two releases share them during an upgrade.
 *
 * <p>Pins are split into partitions, each in one hash slot with its own log of changes. So a script can change a pin and
 * log that atomically, also on a cluster.
 */
final class Layout {

    /** A set of partitions fits in a {@code long}. */
    static final int PARTITIONS = 64;

    /** The key of the drains has a slot of its own, so it is routed like one more partition. */
    static final int DRAINS = PARTITIONS;

    static final int SHARES = PARTITIONS + 1;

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

    /** The origin is the count of leading zeros before the first number. */
    static String format(PinRecord record) {
        Pin pin = record.pin();
        String zeros = switch (record.origin()) {
            case DECISION -> "";
            case CLAIM -> "0";
            case GUESS -> "00";
        };
        return zeros + pin.created() + " " + pin.lastUsed() + " " + pin.instance();
    }

    static PinRecord parse(String text) {
        String[] parts = text.split(" ", 3);
        // Many pins share few instances.
        Pin pin = new Pin(parts[2].intern(), Long.parseLong(parts[0]), Long.parseLong(parts[1]));
        Origin origin = text.startsWith("00") ? Origin.GUESS : text.startsWith("0") ? Origin.CLAIM : Origin.DECISION;
        return new PinRecord(pin, origin, pin.lastUsed() > pin.created());
    }

    static String format(Roster.Listing listing) {
        return String.join(
                " ",
                escape(listing.instance()),
                listing.address(),
                listing.secure() ? "https" : "http",
                escape(listing.version()));
    }

    static Roster.Listing parseListing(String text) {
        String[] parts = text.split(" ", -1);
        return new Roster.Listing(
                URLDecoder.decode(parts[0], UTF_8),
                parts[1],
                parts[2].equals("https"),
                URLDecoder.decode(parts[3], UTF_8));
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

    String drains() {
        return root + "drains";
    }

    String drainTimes() {
        return besideDrains() + "times";
    }

    String gateways() {
        return besideDrains() + "gateways";
    }

    String report(String gateway) {
        return besideDrains() + "report:" + gateway;
    }

    String listing(Roster.Name name) {
        return besideDrains() + "instance:" + escape(name.service()) + ':' + HEX.toHexDigits(name.token());
    }

    /** The key of the drains has no tag, so its whole name as a tag gives its slot. */
    private String besideDrains() {
        return root + '{' + drains() + "}:";
    }

    /** A key by which to find the partition's master. */
    String keyIn(int partition) {
        return partition == DRAINS ? drains() : head(partition);
    }

    /** A key in the same slot that never exists. */
    String probe(int partition) {
        return partition == DRAINS ? besideDrains() + "probe" : in(partition) + "probe";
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
