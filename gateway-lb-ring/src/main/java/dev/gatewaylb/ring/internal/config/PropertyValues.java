package dev.gatewaylb.ring.internal.config;

import static java.util.Objects.requireNonNullElse;

import dev.gatewaylb.ring.internal.Allowed;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.bind.Bindable;
import org.springframework.core.annotation.AnnotationUtils;
import org.springframework.core.convert.ConversionException;
import org.springframework.core.convert.support.DefaultConversionService;
import org.springframework.util.NumberUtils;
import org.springframework.util.unit.DataSize;

/** Reads the values that Boot would refuse, such as {@code off}, or misread, such as a duration without a unit. */
public final class PropertyValues {

    private static final Allowed ANY = AnnotationUtils.synthesizeAnnotation(Allowed.class);

    private PropertyValues() {}

    /** What Boot should bind in the target's place, for {@link #read}. */
    public static Bindable<?> written(Bindable<?> target) {
        Class<?> type = target.getType().toClass();
        if (reads(target)) {
            return type == Set.class ? Bindable.setOf(Object.class) : Bindable.of(Object.class);
        }
        // Boxed, so that an empty value is a missing one.
        return type.isPrimitive() ? Bindable.of(target.getBoxedType()) : target;
    }

    private static boolean reads(Bindable<?> target) {
        Class<?> type = target.getType().toClass();
        return type == Duration.class
                || type == DataSize.class
                || type == Double.class
                || type.isEnum()
                || target.getAnnotation(Allowed.class) != null;
    }

    /** The value in the target's type, or null for an empty number. */
    public static @Nullable Object read(String name, Object written, Bindable<?> target) {
        if (!reads(target)) {
            return written;
        }
        Setting value = new Setting(name, written.toString());
        Allowed allowed = requireNonNullElse(target.getAnnotation(Allowed.class), ANY);
        Class<?> type = target.getBoxedType().toClass();
        boolean off = allowed.off() && value.off();
        if (type == Duration.class) {
            return duration(value, allowed);
        }
        if (type == DataSize.class) {
            return value.size();
        }
        if (type == Double.class) {
            return share(value);
        }
        if (type == String.class) {
            return off ? "" : value.matching(allowed.pattern(), allowed.expected());
        }
        if (type.isEnum()) {
            List<String> choices = Stream.of(type.getEnumConstants())
                    .map(each -> each.toString().toLowerCase(Locale.ROOT).replace('_', '-'))
                    .toList();
            // YAML turns off into false, while none may be a choice of its own.
            String choice = off && value.text().equals("false") ? "off" : value.oneOf(choices.toArray(String[]::new));
            return type.getEnumConstants()[choices.indexOf(choice)];
        }
        if (written instanceof Collection<?> numbers) {
            return numbers.stream()
                    .map(each -> (int) new Setting(name, String.valueOf(each)).whole(allowed.min(), allowed.max()))
                    .collect(Collectors.toUnmodifiableSet());
        }
        Object number = allowed.off() || !allowed.unit().isEmpty()
                ? value.text().replace(allowed.unit(), "")
                : plainNumber(written);
        if (number == null) {
            return null;
        }
        long whole = off ? 0 : new Setting(name, number.toString()).whole(allowed.min(), allowed.max());
        return NumberUtils.convertNumberToTargetClass(whole, type.asSubclass(Number.class));
    }

    private static double share(Setting value) {
        double share = value.off() ? 0 : new Setting(value.name(), value.text().replaceFirst("%$", "")).number();
        if (Double.isNaN(share)) {
            throw value.wrong("a number of 0 or more, such as 10");
        }
        return share;
    }

    /** As Spring reads a number. What it cannot read is left as it is, to be refused with the range. */
    private static @Nullable Object plainNumber(Object written) {
        try {
            return DefaultConversionService.getSharedInstance().convert(written, Long.class);
        } catch (ConversionException e) {
            return written;
        }
    }

    private static Duration duration(Setting value, Allowed allowed) {
        Duration duration = allowed.off() ? value.durationOrOff() : value.duration();
        if (!duration.isZero() && (duration.toMillis() < allowed.min() || duration.toMillis() > allowed.max())) {
            throw value.wrong(allowed.expected());
        }
        return duration;
    }
}
