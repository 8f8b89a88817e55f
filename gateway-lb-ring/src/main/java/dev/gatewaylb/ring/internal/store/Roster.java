package dev.gatewaylb.ring.internal.store;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The gateways that share the server, and a way to ask them all for a report. A gateway that stops takes itself off. One
 * that dies cannot be told from one that is cut off and still serves, so both stay on it for a while.
 */
public interface Roster {
    /** Stands for all gateways of release 0.1, which give no reports. */
    String RELEASE_0_1 = "0.1";

    /** Stands for the gateways that found the roster full. */
    String OVERFLOW = "overflow";

    /** What this gateway tells the others. */
    interface Reporter {
        /** It may block. */
        String report();

        /** How long its sessions can live unused, and so how long its silence matters. It must not block. */
        Duration sessionLife();
    }

    /** A gateway that gave no report. */
    record Silent(String gateway, Duration silentFor, Duration forgottenIn) {}

    /**
     * What the other gateways said.
     *
     * @param reports by gateway, each made after the question, with every drain that was shared before it
     * @param settled false just after this gateway has reached the server, when others may have yet to sign on
     * @param since when the roster began or a gateway last left it, by this gateway's clock: what was seen before then
     *     may be forgotten
     */
    record Replies(Map<String, String> reports, List<Silent> silent, boolean settled, long since) {}

    void answerWith(Reporter reporter);

    /** Blocks for a few seconds at most. Null if the server is not in use or did not answer. */
    @Nullable
    Replies ask();
}
