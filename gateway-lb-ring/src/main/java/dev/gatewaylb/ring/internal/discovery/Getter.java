package dev.gatewaylb.ring.internal.discovery;

import java.lang.reflect.Method;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;

/** Calls a getter by name, on the types of a registry's client, which the library does not depend on. */
final class Getter {

    private final ClassValue<Optional<Method>> methods;

    Getter(String name) {
        this.methods = new ClassValue<>() {
            @Override
            protected Optional<Method> computeValue(Class<?> type) {
                return Optional.ofNullable(ClassUtils.getMethodIfAvailable(type, name, new Class<?>[0]))
                        .filter(Method::trySetAccessible);
            }
        };
    }

    /** Null if the target is null or has no such getter. */
    @Nullable
    Object of(@Nullable Object target) {
        Method method = target == null ? null : methods.get(target.getClass()).orElse(null);
        return method == null ? null : ReflectionUtils.invokeMethod(method, target);
    }

    /** Empty if there is no value. */
    String text(@Nullable Object target) {
        Object value = of(target);
        return value == null ? "" : value.toString();
    }

    /** Empty if the value is no collection. */
    Collection<?> all(@Nullable Object target) {
        return of(target) instanceof Collection<?> values ? values : List.of();
    }
}
