package dev.gatewaylb.ring.autoconfigure;

import java.lang.reflect.RecordComponent;
import java.util.Locale;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Lists what a misspelt property could have been. */
final class PropertyNames {

    private PropertyNames() {}

    static String beside(String unknown) {
        Class<?> parent = RingProperties.class;
        if (unknown.contains(".ejection.")) {
            parent = RingProperties.Ejecting.class;
        } else if (unknown.startsWith(RingProperties.PREFIX + ".services")) {
            parent = RingProperties.OneService.class;
        } else if (unknown.startsWith(RingProperties.PREFIX + ".cookie.")) {
            parent = RingProperties.Cookie.class;
        }
        return Stream.concat(
                        Stream.of(parent.getRecordComponents()).map(RecordComponent::getName),
                        Stream.ofNullable(parent == RingProperties.class ? "redis" : null))
                .map(name -> name.replaceAll("([A-Z])", "-$1").toLowerCase(Locale.ROOT))
                .collect(Collectors.joining(", "));
    }
}
