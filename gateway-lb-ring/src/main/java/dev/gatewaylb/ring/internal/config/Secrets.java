package dev.gatewaylb.ring.internal.config;

import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.stream.IntStream;

/** Decodes the secrets that seal cookies and ids. Its errors never show a value. */
public final class Secrets {

    private static final String NAME = RingProperties.PREFIX + ".secrets";
    private static final String OLDER_NAME = RingProperties.PREFIX + ".cookie.secrets";

    /** The properties that hold them. */
    public static final List<String> NAMES = List.of(NAME, OLDER_NAME);

    private static final int BYTES = 32;

    private Secrets() {}

    /** Those that are not blank, under either name. */
    public static List<byte[]> of(RingProperties properties) {
        List<byte[]> keys = decode(NAME, properties.secrets());
        List<byte[]> older = decode(OLDER_NAME, properties.cookie().secrets());
        if (!keys.isEmpty() && !older.isEmpty() && !Arrays.deepEquals(keys.toArray(), older.toArray())) {
            throw new IllegalArgumentException(
                    NAME + " and " + OLDER_NAME + " are two names for one setting, but differ; set only " + NAME);
        }
        return keys.isEmpty() ? older : keys;
    }

    private static List<byte[]> decode(String property, List<String> written) {
        return IntStream.range(0, written.size())
                .filter(i -> !written.get(i).isBlank())
                .mapToObj(i -> decode(property + '[' + i + ']', written.get(i)))
                .toList();
    }

    private static byte[] decode(String name, String text) {
        String problem;
        try {
            byte[] key =
                    Base64.getDecoder().decode(text.strip().replace('-', '+').replace('_', '/'));
            if (key.length == BYTES) {
                return key;
            }
            problem = "has " + key.length + " bytes";
        } catch (IllegalArgumentException e) {
            problem = text.contains("${") ? "is a placeholder that nothing fills" : "is not base64";
        }
        throw new IllegalArgumentException(name + " " + problem + ", but must be " + BYTES + " bytes in base64; "
                + CookieSettings.HOW_TO_MAKE_A_SECRET);
    }
}
