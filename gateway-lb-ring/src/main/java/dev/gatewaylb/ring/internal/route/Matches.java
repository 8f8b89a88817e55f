package dev.gatewaylb.ring.internal.route;

import dev.gatewaylb.ring.internal.Printable;
import dev.gatewaylb.ring.internal.config.Setting;
import dev.gatewaylb.ring.internal.http.Claims;
import dev.gatewaylb.ring.internal.http.KeySource;
import dev.gatewaylb.ring.internal.http.RequestView;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** A split's {@code match}: which version a request must reach. Of several, the first by name counts. */
public record Matches(List<Rule> rules) {

    /** The requests that have one of these values in the source. */
    public record Rule(String version, KeySource source, Set<String> values) {

        private Mono<Boolean> holds(RequestView request) {
            Flux<String> sent = source.kind() == KeySource.Kind.CLAIM
                    ? request.principal().flatMapIterable(user -> Claims.all(user, source.name()))
                    : source.resolve(request).flux();
            return sent.any(values::contains);
        }
    }

    /** {@code property} names the map in errors. */
    public static Matches parse(String property, Map<String, List<String>> match) {
        List<Rule> rules = new ArrayList<>();
        new TreeMap<>(match)
                .forEach((version, texts) -> texts.forEach(text ->
                        rules.add(rule(version, new Setting(property + '.' + Printable.of(version), text)))));
        return new Matches(List.copyOf(rules));
    }

    private static Rule rule(String version, Setting written) {
        String[] parts = written.text().split("=", 2);
        KeySource source = KeySyntax.parse(parts[0]);
        List<String> values = parts.length < 2
                ? List.of()
                : Stream.of(parts[1].split(",", -1))
                        .map(String::strip)
                        .filter(value -> !value.isEmpty())
                        .toList();
        if (source == null || values.isEmpty()) {
            throw written.wrong("a key source and its values, in quotes, such as \"header:X-User-Id=ann,bob\""
                    + (source == null ? KeySyntax.advice(parts[0]) : ""));
        }
        for (String value : values) {
            if (value.contains("=") && KeySyntax.parse(value.split("=", 2)[0]) != null) {
                throw written.wrong("one source and its values; give several as a list");
            }
        }
        return new Rule(
                version, source, values.stream().map(source::normalize).collect(Collectors.toUnmodifiableSet()));
    }

    boolean waits() {
        return rules.stream().anyMatch(rule -> rule.source().waits());
    }

    /** Null for none. No source may wait. */
    public @Nullable String read(RequestView request) {
        for (Rule rule : rules) {
            String value = rule.source().read(request);
            if (value != null && rule.values().contains(value)) {
                return rule.version();
            }
        }
        return null;
    }

    public Mono<String> resolve(RequestView request) {
        return Flux.fromIterable(rules)
                .concatMap(rule -> rule.holds(request).filter(holds -> holds).map(holds -> rule.version()), 0)
                .next();
    }
}
