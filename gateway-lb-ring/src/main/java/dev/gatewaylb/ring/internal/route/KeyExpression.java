package dev.gatewaylb.ring.internal.route;

import dev.gatewaylb.ring.internal.Printable;
import dev.gatewaylb.ring.internal.cluster.Service;
import dev.gatewaylb.ring.internal.config.Setting;
import dev.gatewaylb.ring.internal.http.IssuedId;
import dev.gatewaylb.ring.internal.http.KeySource;
import dev.gatewaylb.ring.internal.http.RequestText;
import dev.gatewaylb.ring.internal.http.RequestView;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Alternatives in order, each of one or more sources. The first whose sources all have a value is the key. */
public record KeyExpression(List<List<KeySource>> alternatives) {

    static final KeyExpression NONE = new KeyExpression(List.of());

    private static final int MOST_SOURCES = 32;

    public static KeyExpression parse(Setting value) {
        List<List<KeySource>> alternatives = new ArrayList<>();
        int count = 0;
        for (String alternative : value.text().split(",", -1)) {
            if (alternative.isBlank()) {
                continue;
            }
            List<KeySource> sources = new ArrayList<>();
            for (String part : alternative.split("\\+", -1)) {
                KeySource source = KeySyntax.parse(part);
                if (source == null) {
                    throw value.wrong("made of " + KeySource.FORMS + "; '" + Printable.of(part.strip())
                            + "' is none of them" + KeySyntax.adviceOnKey(value.text(), part));
                }
                if (++count > MOST_SOURCES) {
                    throw value.wrong("at most " + MOST_SOURCES + " sources");
                }
                sources.add(source);
            }
            alternatives.add(List.copyOf(sources));
        }
        return new KeyExpression(List.copyOf(alternatives));
    }

    public List<KeySource> sources() {
        return alternatives.stream().flatMap(List::stream).toList();
    }

    KeyExpression map(UnaryOperator<KeySource> change) {
        return new KeyExpression(alternatives.stream()
                .map(sources -> sources.stream().map(change).toList())
                .toList());
    }

    /** For an expression with no source that {@link KeySource#waits()}. */
    public @Nullable String read(RequestView request, boolean nginx) {
        for (List<KeySource> sources : alternatives) {
            String key = sources.size() == 1
                    ? sources.get(0).read(request)
                    : join(
                            sources,
                            sources.stream()
                                    .map(source -> source.read(request))
                                    .filter(Objects::nonNull)
                                    .toList(),
                            nginx);
            if (key != null) {
                return key;
            }
        }
        return null;
    }

    public Mono<String> resolve(RequestView request, boolean nginx) {
        Mono<String> key = Mono.empty();
        for (List<KeySource> sources : alternatives) {
            key = key.switchIfEmpty(Flux.fromIterable(sources)
                    .concatMap(source -> source.resolve(request))
                    .collectList()
                    .flatMap(values -> Mono.justOrEmpty(join(sources, values, nginx))));
        }
        return key;
    }

    /** The key of the client's next request, if the response changes that by a cookie or a header that it sets. */
    @Nullable
    String issuedBy(RequestView request, boolean hasKey, HttpHeaders response, Service service) {
        if (!isMentionedIn(response)) {
            return null;
        }
        for (List<KeySource> sources : alternatives) {
            List<String> values = new ArrayList<>();
            boolean changed = false;
            for (KeySource source : sources) {
                if (source.waits()) {
                    // This source cannot be read again here, and it may be the one that gave the key.
                    if (hasKey) {
                        return null;
                    }
                    continue;
                }
                String sent = source.read(request);
                String issued = IssuedId.in(response, source, service.now());
                String next = issued == null ? sent : RequestText.present(issued);
                changed |= !Objects.equals(next, sent);
                if (next != null) {
                    values.add(next);
                }
            }
            String key = join(sources, values, service.settings().nginx());
            if (key != null) {
                return changed ? key : null;
            }
        }
        return null;
    }

    /** A quick test that spares nearly every response the full parsing. */
    private boolean isMentionedIn(HttpHeaders response) {
        for (List<KeySource> sources : alternatives) {
            for (KeySource source : sources) {
                boolean cookie = source.kind() == KeySource.Kind.COOKIE;
                if ((cookie || source.kind() == KeySource.Kind.HEADER)
                        && response.getFirst(cookie ? HttpHeaders.SET_COOKIE : source.name()) != null) {
                    return true;
                }
            }
        }
        return false;
    }

    /** Part of key placement, and so a stored format. nginx joins its variables with nothing between them. */
    private static @Nullable String join(List<KeySource> sources, List<String> values, boolean nginx) {
        if (values.size() < sources.size()) {
            return null;
        }
        return nginx || values.size() == 1
                ? String.join("", values)
                : values.stream()
                        .map(value -> value.replace("\\", "\\\\").replace("+", "\\+"))
                        .collect(Collectors.joining("+"));
    }

    @Override
    public String toString() {
        return alternatives.stream()
                .map(sources -> sources.stream().map(KeySource::toString).collect(Collectors.joining("+")))
                .collect(Collectors.joining(","));
    }
}
