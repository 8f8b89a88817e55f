package dev.gatewaylb.ring.internal.store;

import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;

/** Figures of a group's pins on a server, which may hold more of them than a gateway's table does. */
public interface PinServer {

    /** About how many entries it holds. It answers at once with the last count, which is empty at first. */
    OptionalLong size();

    /** It fails if the server does. */
    CompletableFuture<PinTally> tally();

    long ceiling();

    /** How many pins this gateway's writes evicted at the ceiling. */
    long dropped();
}
