package dev.gatewaylb.ring.internal.discovery;

import dev.gatewaylb.ring.internal.Printable;
import dev.gatewaylb.ring.internal.cluster.Instance;
import dev.gatewaylb.ring.internal.cluster.Member;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.client.ServiceInstance;

/** A registry's entry, with the metadata that the ring reads. */
public record RegisteredInstance(String id, String address, double weight, boolean draining, ServiceInstance source)
        implements Instance {

    /** An identity travels in cookies. */
    private static final int LONGEST_ID = 255;

    private static final Getter POD_METADATA = new Getter("podMetadata");

    private static final Pattern NUMBER = Pattern.compile("\\+?(\\d+\\.?\\d*|\\.\\d+)([eE][+-]?\\d+)?");

    /** Bad metadata is read as if it were absent, and reported to {@code warn}. */
    static RegisteredInstance of(ServiceInstance source, Consumer<String> warn) {
        String id = identity(source);
        String named = metadata(source, "ring-id");
        if (named != null && !named.equals(id)) {
            warn.accept(bad(id, "ring-id", named, "at most " + LONGEST_ID + " characters; its address is used"));
        }
        double weight = weight(id, metadata(source, "weight"), warn);
        boolean draining = draining(id, metadata(source, "ring-draining"), warn)
                || RegistryStatus.of(source) == RegistryStatus.OUT_OF_SERVICE;
        // A weight of 0 drains. The instance keeps a place on the ring, to serve if all others drain too.
        return new RegisteredInstance(id, address(source), weight == 0 ? 1 : weight, draining || weight == 0, source);
    }

    /** The registry's entry for a member. */
    public static ServiceInstance sourceOf(Member member) {
        return ((RegisteredInstance) member.instance()).source();
    }

    /** Not the registry's instance id, which can be null or change at every start. */
    static String identity(ServiceInstance source) {
        String named = metadata(source, "ring-id");
        return named != null && named.length() <= LONGEST_ID ? named : address(source);
    }

    private static String address(ServiceInstance source) {
        return source.getHost() + ':' + source.getPort();
    }

    private static double weight(String id, @Nullable String text, Consumer<String> warn) {
        if (text == null) {
            return 1;
        }
        double weight = NUMBER.matcher(text).matches() ? Double.parseDouble(text) : Double.NaN;
        if (Double.isFinite(weight)) {
            return weight;
        }
        warn.accept(bad(id, "weight", text, "a finite number, 0 or more; it is read as 1"));
        return 1;
    }

    private static boolean draining(String id, @Nullable String text, Consumer<String> warn) {
        return text != null
                && switch (text.toLowerCase(Locale.ROOT)) {
                    case "true", "yes", "on", "1" -> true;
                    case "false", "no", "off", "0" -> false;
                    default -> {
                        warn.accept(bad(id, "ring-draining", text, "true or false; it is read as false"));
                        yield false;
                    }
                };
    }

    /** On Kubernetes an instance's metadata are its Service's. The pod's own come first, if the client fetches them. */
    private static @Nullable String metadata(ServiceInstance source, String name) {
        if (POD_METADATA.of(source) instanceof Map<?, ?> pod) {
            for (String kind : List.of("annotations", "labels")) {
                String value = value(pod.get(kind), name);
                if (value != null) {
                    return value;
                }
            }
        }
        return value(source.getMetadata(), name);
    }

    /** Names match in any case and with any separator: not every registry or tool keeps them as typed. */
    private static @Nullable String value(@Nullable Object entries, String name) {
        if (!(entries instanceof Map<?, ?> metadata) || metadata.isEmpty()) {
            return null;
        }
        Object value = metadata.get(name);
        if (value == null) {
            String wanted = name.replace("-", "");
            for (Map.Entry<?, ?> entry : metadata.entrySet()) {
                if (String.valueOf(entry.getKey())
                        .replace("-", "")
                        .replace("_", "")
                        .equalsIgnoreCase(wanted)) {
                    value = entry.getValue();
                }
            }
        }
        String text = value == null ? "" : value.toString().strip();
        return text.isEmpty() ? null : text;
    }

    private static String bad(String id, String name, String value, String right) {
        return "instance " + Printable.of(id) + " has " + name + " '" + Printable.of(value) + "', which must be "
                + right;
    }
}
