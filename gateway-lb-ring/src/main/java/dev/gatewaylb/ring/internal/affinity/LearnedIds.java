package dev.gatewaylb.ring.internal.affinity;

import static java.util.Objects.requireNonNull;

import dev.gatewaylb.ring.internal.Printable;
import dev.gatewaylb.ring.internal.Warnings;
import dev.gatewaylb.ring.internal.http.IdScanner;
import dev.gatewaylb.ring.internal.http.KeySource;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;

/** What every mode that takes {@code learn} has in common: where the id is, and whether the ids that arrive are known. */
final class LearnedIds {

    final KeySource source;

    /** Null unless the backend issues its id in the body. */
    private final @Nullable Pattern inBody;

    private final Symptom unknown;
    private volatile int lastUnknown;

    LearnedIds(Affinity.Context route, KeySource source, String remedy) {
        this.source = source;
        this.inBody = source.kind() == KeySource.Kind.QUERY ? IdScanner.patternOf(source.name()) : null;
        this.unknown = new Symptom(
                route,
                Warnings.Code.UNKNOWN_IDS,
                "most requests have an id in " + Printable.of(source)
                        + " that leads to no instance, so their sessions are being lost. " + remedy
                        + (inBody == null ? "" : " The id must be in the first KiB of the backend's answer."));
    }

    /** One client that keeps sending its stale id counts once. */
    void arrived(List<String> carried, boolean known) {
        if (known) {
            unknown.good();
        } else if (!carried.isEmpty() && lastUnknown != carried.hashCode()) {
            lastUnknown = carried.hashCode();
            unknown.bad();
        }
    }

    /** Whether the answer to a request with these ids may have a new one in its body. */
    boolean expectedInBody(List<String> carried) {
        return inBody != null && carried.isEmpty();
    }

    IdScanner scanner(HttpHeaders response, Function<String, CompletableFuture<String>> onId) {
        return new IdScanner(requireNonNull(inBody), response, onId);
    }
}
