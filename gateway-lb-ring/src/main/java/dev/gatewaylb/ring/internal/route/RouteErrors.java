package dev.gatewaylb.ring.internal.route;

import dev.gatewaylb.ring.internal.Printable;
import org.jspecify.annotations.Nullable;

/** The errors for a wrong {@code Ring}, in the same words on every HTTP stack. */
public final class RouteErrors {

    private RouteErrors() {}

    static IllegalArgumentException wrong(String route, @Nullable String why) {
        return new IllegalArgumentException("Ring on route '" + Printable.of(route) + "' is wrong: " + why);
    }

    public static IllegalArgumentException givenTwice(String route) {
        return wrong(
                route, "it is given twice; give it once, with all key sources, as in Ring=header:X-User-Id,cookie:uid");
    }

    /** {@code hint} is added to the message as it is. */
    public static IllegalArgumentException noService(String route, @Nullable Object uri, String hint) {
        return wrong(route, "its uri is '" + Printable.of(uri) + "', but must name a service, as in lb://cart" + hint);
    }

    /** For a key source that is being checked, so the route's name is added later. */
    public static IllegalArgumentException noResolver(String name, @Nullable Object bean, Class<?> wanted) {
        String found = bean == null
                ? "no bean has that name"
                : "that bean is a " + bean.getClass().getName();
        return new IllegalArgumentException(
                "its key has bean:" + name + ", but " + found + "; it must name a " + wanted.getSimpleName());
    }
}
