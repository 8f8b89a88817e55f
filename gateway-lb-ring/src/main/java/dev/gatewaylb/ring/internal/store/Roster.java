package dev.gatewaylb.ring.internal.store;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * The other gateways, and a way to ask them what they know. A gateway that dies cannot always be told from one that is cut
 * off and still serves, so both count as silent.
 */
public interface Roster {

    /** Stands for the gateways that found the roster full. */
    String OVERFLOW = "overflow";

    /** What this gateway tells the others. */
    interface Reporter {

        /** It may block. */
        String report();

        /** How long its sessions can live unused, and so how long its silence matters. It must not block. */
        Duration sessionLife();
    }

    /** A gateway that gave no report. It has no times if it is a peer, which counts for as long as it is listed. */
    record Silent(
            String gateway,
            @Nullable Duration silentFor,
            @Nullable Duration forgottenIn) {}

    /**
     * What the other gateways said.
     *
     * @param reports by gateway, each made after the question, with every drain that was shared before it
     * @param settled false just after this gateway has joined, when others may have yet to
     * @param since when the roster began or a gateway last left it, by this gateway's clock: what was seen before then
     *     may be forgotten
     */
    record Replies(Map<String, String> reports, List<Silent> silent, boolean settled, long since) {}

    /** An instance's identity is too long for a sealed id, so it is looked up by its token. */
    record Name(String service, long token) {}

    /** An instance as a gateway's registry lists it. {@code version} is empty without one. */
    record Listing(String instance, String address, boolean secure, String version) {}

    void answerWith(Reporter reporter);

    /** Blocks for a few seconds at most. Null if it is not in use, or the server did not answer. */
    @Nullable
    Replies ask();

    /** Tells the others of all the instances that this gateway has, in place of the earlier ones. */
    void list(Map<Name, Listing> instances);

    /** What another gateway lists under this name. It completes normally, within half a second or the server's timeout. */
    CompletableFuture<Optional<Listing>> locate(Name name);
}
