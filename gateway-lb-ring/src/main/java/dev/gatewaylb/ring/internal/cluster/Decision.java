package dev.gatewaylb.ring.internal.cluster;

import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** An instance and the reason for it. Each member keeps one for every reason, so deciding allocates nothing. */
public final class Decision {

    public static final Decision UNAVAILABLE = new Decision(null, Reason.UNAVAILABLE);
    public static final Decision LAGGING = new Decision(null, Reason.LAGGING);
    public static final Decision FULL = new Decision(null, Reason.FULL);
    public static final Decision NO_INSTANCE = new Decision(null, Reason.NO_INSTANCE);

    private final @Nullable Member member;
    private final Reason reason;
    private final CompletableFuture<Decision> done = CompletableFuture.completedFuture(this);

    Decision(@Nullable Member member, Reason reason) {
        this.member = member;
        this.reason = reason;
    }

    /** Null when the request cannot be served. */
    public @Nullable Member member() {
        return member;
    }

    public Reason reason() {
        return reason;
    }

    /** This decision as a future, for a request that waited for nothing. */
    public CompletableFuture<Decision> done() {
        return done;
    }
}
