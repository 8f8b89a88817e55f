package dev.gatewaylb.ring.internal.route;

import dev.gatewaylb.ring.internal.affinity.Sticky;
import dev.gatewaylb.ring.internal.config.Setting;
import dev.gatewaylb.ring.internal.http.IdPlaces;
import dev.gatewaylb.ring.internal.http.KeySource;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.springframework.web.util.pattern.PathPattern;
import org.springframework.web.util.pattern.PathPatternParser;

/** Reads {@code learn} and {@code issued-in}, and refuses what cannot work together. */
final class IdArguments {

    private static final Set<KeySource.Kind> ISSUING =
            Set.of(KeySource.Kind.COOKIE, KeySource.Kind.HEADER, KeySource.Kind.BODY);

    private IdArguments() {}

    /** The places that the given arguments make of the inherited ones. A route's own {@code learn} inherits no {@code issued-in}. */
    static @Nullable IdPlaces read(@Nullable Setting learn, @Nullable Setting issuedIn, @Nullable IdPlaces inherited) {
        IdPlaces ids = learn == null ? inherited : sent(learn);
        if (issuedIn == null) {
            return ids;
        } else if (issuedIn.off() || issuedIn.text().isEmpty()) {
            return ids == null ? null : new IdPlaces(ids.sent(), ids.sent(), List.of());
        } else if (ids == null) {
            throw issuedIn.wrong("left out without learn, which says where clients send the id, as in learn: path:id");
        }
        KeySource issued = KeySyntax.parse(issuedIn.text());
        if (issued == null || !ISSUING.contains(issued.kind())) {
            throw issuedIn.wrong("one cookie:NAME, header:NAME or body:POINTER, such as body:/id or header:Location"
                    + (issued == null ? KeySyntax.advice(issuedIn.text()) : ""));
        }
        IdPlaces both = new IdPlaces(ids.sent(), issued, List.of());
        if (both.inLocation()
                && ids.sent().kind() != KeySource.Kind.PATH
                && ids.sent().kind() != KeySource.Kind.QUERY) {
            throw issuedIn.wrong("another place, or learn must be path:VAR or query:NAME: a URL has no " + ids.sent());
        }
        return both;
    }

    private static @Nullable IdPlaces sent(Setting value) {
        if (value.off() || value.text().isEmpty()) {
            return null;
        }
        KeySource source = KeySyntax.parse(value.text());
        if (source == null
                || source.name().isEmpty()
                || !(ISSUING.contains(source.kind())
                        || source.kind() == KeySource.Kind.QUERY
                        || source.kind() == KeySource.Kind.PATH)) {
            throw value.wrong(
                    "one cookie:NAME, header:NAME, query:NAME, path:VAR or body:POINTER, such as cookie:JSESSIONID"
                            + (source == null ? KeySyntax.advice(value.text()) : ""));
        }
        return new IdPlaces(source, source, List.of());
    }

    /** The places on one route, whose mode must be able to carry an id there. */
    static IdPlaces on(KeySourceCheck route, Sticky mode, IdPlaces ids) {
        KeySource sent = route.check("learn", ids.sent());
        boolean apart = !ids.issued().equals(ids.sent());
        if (mode.isInId() && apart) {
            throw cannotCarry(mode, "an id that is issued in " + ids.issued() + " and sent in " + sent);
        } else if (mode.equals(Sticky.SEALED_ID)
                && (sent.kind() == KeySource.Kind.PATH || sent.kind() == KeySource.Kind.BODY)) {
            throw cannotCarry(mode, "an id in " + sent);
        } else if (mode.equals(Sticky.SEALED_ID)
                && sent.kind() == KeySource.Kind.QUERY
                && route.hasVariable(sent.name())) {
            throw cannotCarry(
                    mode,
                    "an id that comes back in the path's {" + sent.name() + "}",
                    ", with learn: path:" + sent.name() + " and issued-in");
        } else if (sent.kind() == KeySource.Kind.PATH && !apart && !mode.equals(Sticky.ID_SUFFIX)) {
            throw new IllegalArgumentException(
                    "learn is '" + sent + "', and needs issued-in to know where the backend issues the id,"
                            + " as in issued-in: \"body:/id\" or issued-in: \"header:Location\". For an id that clients choose, use key");
        }
        List<PathPattern> paths = ids.inLocation()
                ? route.paths().stream()
                        .map(PathPatternParser.defaultInstance::parse)
                        .toList()
                : List.of();
        return new IdPlaces(sent, apart ? ids.issued() : sent, paths);
    }

    private static IllegalArgumentException cannotCarry(Sticky mode, String what, String... how) {
        return new IllegalArgumentException(
                "sticky: " + mode + " cannot carry " + what + "; use sticky: auto" + String.join("", how));
    }
}
