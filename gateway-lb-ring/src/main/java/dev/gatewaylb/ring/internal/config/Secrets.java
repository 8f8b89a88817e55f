package dev.gatewaylb.ring.internal.config;

import java.util.Base64;
import java.util.List;
import java.util.stream.IntStream;
import org.springframework.boot.context.properties.source.ConfigurationPropertyName;
import org.springframework.boot.context.properties.source.ConfigurationPropertySource;
import org.springframework.boot.context.properties.source.ConfigurationPropertyState;

/** Decodes the secrets that seal cookies and ids. Its errors never show a value. */
public final class Secrets {

    private static final String NAME = RingProperties.PREFIX + ".secrets";
    private static final ConfigurationPropertyName REFUSED =
            ConfigurationPropertyName.of(RingProperties.PREFIX + ".cookie.secrets");

    /** The properties to mask. One that a refresh has refused stays in the environment, so it is among them. */
    public static final List<String> NAMES = List.of(NAME, REFUSED.toString());

    private static final int BYTES = 32;

    private Secrets() {}

    /**
     * Refuses secrets under {@code cookie}, and says where they belong. The check for unknown properties is not enough,
     * because it passes over environment variables, and secrets often come from one.
     */
    public static void refuseMisplaced(ConfigurationPropertySource source) {
        if (source.getConfigurationProperty(REFUSED) != null
                || source.containsDescendantOf(REFUSED) == ConfigurationPropertyState.PRESENT) {
            throw new IllegalArgumentException(REFUSED + " is unknown; put the same secrets in " + NAME);
        }
    }

    /** Those that are not blank. */
    public static List<byte[]> decode(List<String> written) {
        return IntStream.range(0, written.size())
                .filter(i -> !written.get(i).isBlank())
                .mapToObj(i -> decode(NAME + '[' + i + ']', written.get(i)))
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
