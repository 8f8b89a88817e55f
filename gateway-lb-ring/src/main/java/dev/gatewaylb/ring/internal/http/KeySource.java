package dev.gatewaylb.ring.internal.http;

import java.security.Principal;
import java.util.Locale;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;

/**
 * One place to read a key from.
 *
 * @param name empty for the kinds that take none, and for the whole path
 */
public record KeySource(Kind kind, String name) {

    public enum Kind {
        HEADER,
        COOKIE,
        QUERY,
        PATH,
        BODY,
        HOST,
        IP,
        PRINCIPAL,
        CLAIM,
        BEAN
    }

    public static final String FORMS =
            "header:NAME, cookie:NAME, query:NAME, path, path:VAR, body:POINTER, host, ip, principal, claim:NAME or bean:NAME";

    /** RFC 9110's token, less the plus sign that joins sources. */
    static final Pattern TOKEN = Pattern.compile("[!#$%&'*.^_`|~0-9A-Za-z-]+");

    private static final Pattern NAME = Pattern.compile("[^\\s\\p{Cc}=,+]+");

    /** RFC 6901's, less the characters that join sources. */
    private static final Pattern POINTER = Pattern.compile("/(?!/)(?!.*~(?![01]))[^\\s\\p{Cc}=,+]+");

    /** Null if the text is no source. */
    public static @Nullable KeySource parse(String text) {
        int colon = text.indexOf(':');
        String written = (colon < 0 ? text : text.substring(0, colon)).strip();
        String name = colon < 0 ? "" : text.substring(colon + 1).strip();
        for (Kind kind : Kind.values()) {
            if (kind.name().equalsIgnoreCase(written)) {
                boolean right = switch (kind) {
                    case HEADER, COOKIE -> TOKEN.matcher(name).matches();
                    case QUERY, CLAIM, BEAN -> NAME.matcher(name).matches();
                    case PATH -> colon < 0 || NAME.matcher(name).matches();
                    case BODY -> POINTER.matcher(name).matches();
                    case HOST, IP, PRINCIPAL -> colon < 0;
                };
                return right ? new KeySource(kind, name) : null;
            }
        }
        return null;
    }

    /** Whether only {@link #resolve} can read it. */
    public boolean waits() {
        return kind == Kind.PRINCIPAL || kind == Kind.CLAIM || kind == Kind.BEAN || kind == Kind.BODY;
    }

    /** Null if the value is missing or blank. */
    public @Nullable String read(RequestView request) {
        return RequestText.present(
                switch (kind) {
                    case HEADER -> RequestText.header(request.headers(), name);
                    case COOKIE -> RequestText.cookie(request.headers(), name);
                    case QUERY -> RequestText.query(request.uri().getRawQuery(), name);
                    case PATH -> name.isEmpty() ? request.originalPath() : request.pathVariable(name);
                    case HOST -> Forwarding.host(request);
                    case IP -> Forwarding.ip(request);
                    case PRINCIPAL, CLAIM, BEAN, BODY -> throw new IllegalStateException(this + " must be resolved");
                });
    }

    public Mono<String> resolve(RequestView request) {
        Mono<String> value = switch (kind) {
            case PRINCIPAL -> request.principal().mapNotNull(Principal::getName);
            case CLAIM -> request.principal().mapNotNull(user -> Claims.read(user, name));
            case BEAN -> request.bean(name);
            case BODY -> request.body(name);
            default -> Mono.justOrEmpty(read(request));
        };
        return value.mapNotNull(RequestText::present);
    }

    /** A value that an operator wrote, as {@link #read} would give it. */
    public String normalize(String value) {
        return kind == Kind.IP ? Addresses.key(value) : kind == Kind.HOST ? value.toLowerCase(Locale.ROOT) : value;
    }

    @Override
    public String toString() {
        return kind.name().toLowerCase(Locale.ROOT) + (name.isEmpty() ? "" : ':' + name);
    }
}
