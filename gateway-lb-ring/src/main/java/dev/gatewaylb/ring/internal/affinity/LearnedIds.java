package dev.gatewaylb.ring.internal.affinity;

import dev.gatewaylb.ring.internal.Printable;
import dev.gatewaylb.ring.internal.Warnings;
import dev.gatewaylb.ring.internal.http.IdPlaces;
import dev.gatewaylb.ring.internal.http.KeySource;
import java.util.List;

/** What every mode that takes {@code learn} has in common: where the id is, and whether the ids that arrive are known. */
final class LearnedIds {

    final KeySource source;

    final IdPlaces places;
    private final Symptom unknown;
    private volatile int lastUnknown;

    LearnedIds(Affinity.Context route, IdPlaces places, String remedy) {
        this.source = places.sent();
        this.places = places;
        this.unknown = new Symptom(
                route,
                Warnings.Code.UNKNOWN_IDS,
                "most requests have an id in " + Printable.of(source)
                        + " that leads to no instance, so their sessions are being lost. " + remedy
                        + (places.issued().kind() == KeySource.Kind.QUERY
                                ? " The id must be in the first KiB of the backend's answer, or issued-in must say where it is."
                                : ""));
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
}
