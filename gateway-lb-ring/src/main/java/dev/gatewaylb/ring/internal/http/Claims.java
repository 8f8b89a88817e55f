package dev.gatewaylb.ring.internal.http;

import java.security.Principal;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.security.core.Authentication;
import org.springframework.security.oauth2.core.ClaimAccessor;
import org.springframework.security.oauth2.core.OAuth2AuthenticatedPrincipal;

/** Reads claims from what Spring Security has authenticated. The request's own token is never looked at. */
public final class Claims {

    private Claims() {}

    /** Null unless the user has that claim, with a single value. The order of several may change from one token to the next. */
    public static @Nullable String read(Principal user, String name) {
        List<String> values = all(user, name);
        return values.size() == 1 ? values.get(0) : null;
    }

    public static List<String> all(Principal user, String name) {
        if (!(user instanceof Authentication authentication) || !authentication.isAuthenticated()) {
            return List.of();
        }
        Object value = find(claimsOf(authentication), name);
        return (value instanceof Collection<?> list ? list.stream() : Stream.ofNullable(value))
                .filter(each -> each != null && !(each instanceof Collection) && !(each instanceof Map))
                .map(Object::toString)
                .toList();
    }

    private static Map<?, ?> claimsOf(Authentication authentication) {
        // A JWT stays the credentials when the application has a principal of its own.
        if (authentication.getCredentials() instanceof ClaimAccessor jwt) {
            return jwt.getClaims();
        }
        if (authentication.getPrincipal() instanceof ClaimAccessor token) {
            return token.getClaims();
        }
        return authentication.getPrincipal() instanceof OAuth2AuthenticatedPrincipal user
                ? user.getAttributes()
                : Map.of();
    }

    /** A dot leads into an object, or is part of a name such as {@code https://example.com/tenant}. */
    private static @Nullable Object find(Map<?, ?> claims, String name) {
        Object value = claims.get(name);
        for (int dot = name.indexOf('.'); value == null && dot >= 0; dot = name.indexOf('.', dot + 1)) {
            if (claims.get(name.substring(0, dot)) instanceof Map<?, ?> inner) {
                value = find(inner, name.substring(dot + 1));
            }
        }
        return value;
    }
}
