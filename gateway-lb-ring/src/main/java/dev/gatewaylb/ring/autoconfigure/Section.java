package dev.gatewaylb.ring.autoconfigure;

import dev.gatewaylb.ring.internal.route.Setting;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The properties under one prefix, which ends with a dot. It gives each value its full name, for errors. */
record Section(String prefix) {

    static final Section RING = new Section(RingProperties.PREFIX + '.');

    Section under(String name) {
        return new Section(prefix + name + '.');
    }

    Setting setting(String name, @Nullable Object value) {
        return new Setting(prefix + name, String.valueOf(value));
    }

    <T> T read(String name, @Nullable Object value, Function<Setting, T> reader, T otherwise) {
        return value == null ? otherwise : reader.apply(setting(name, value));
    }
}
