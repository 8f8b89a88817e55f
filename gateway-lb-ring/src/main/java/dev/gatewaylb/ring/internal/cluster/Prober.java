package dev.gatewaylb.ring.internal.cluster;

import java.util.concurrent.CompletableFuture;

/** Asks an instance for a sign of life, on a connection of its own. */
public interface Prober {

    /** Must not block. The future completes normally, within {@link Ejection#probeTimeout()}. */
    CompletableFuture<Outcome> probe(Service service, Member member);
}
