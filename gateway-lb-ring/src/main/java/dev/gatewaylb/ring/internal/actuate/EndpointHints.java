package dev.gatewaylb.ring.internal.actuate;

import org.jspecify.annotations.Nullable;
import org.springframework.aot.hint.BindingReflectionHintsRegistrar;
import org.springframework.aot.hint.RuntimeHints;
import org.springframework.aot.hint.RuntimeHintsRegistrar;

/** The page's files, and the JSON records, which Boot cannot find: the operations return them as {@code Object}. */
public final class EndpointHints implements RuntimeHintsRegistrar {

    @Override
    public void registerHints(RuntimeHints hints, @Nullable ClassLoader loader) {
        hints.resources().registerPattern("dev/gatewaylb/ring/internal/actuate/ui.*");
        new BindingReflectionHintsRegistrar()
                .registerReflectionHints(hints.reflection(), Answers.class.getDeclaredClasses());
    }
}
