package dev.gatewaylb.ring.internal.store.peers;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;

import dev.gatewaylb.ring.internal.store.Roster;
import java.io.DataInput;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Asks the peers for their reports and their instances, and answers when they ask. */
final class PeerRoster implements Roster {

    private static final Duration REPORT_TIMEOUT = Duration.ofSeconds(3);
    private static final Duration LOCATE_TIMEOUT = Duration.ofMillis(500);

    /** {@code steadyFor} is the time since that gateway started or last saw one leave. */
    private record Report(long steadyFor, String text) {}

    private final Supplier<@Nullable Peers> running;
    private volatile @Nullable Reporter reporter;
    private volatile Map<Name, Listing> instances = Map.of();

    PeerRoster(Supplier<@Nullable Peers> running) {
        this.running = running;
    }

    @Override
    public void answerWith(Reporter given) {
        reporter = given;
    }

    @Override
    public @Nullable Replies ask() {
        Peers peers = running.get();
        if (peers == null) {
            return null;
        }
        Map<String, CompletableFuture<Report>> asked = new TreeMap<>();
        peers.fleet
                .others()
                .forEach(member -> asked.put(
                        peers.nameOf(member),
                        peers.ask(member, Wire.Kind.REPORT, Wire.Body.EMPTY, REPORT_TIMEOUT, PeerRoster::readReport)));
        Map<String, String> reports = new TreeMap<>();
        List<Silent> silent = new ArrayList<>();
        long since = peers.fleet.lastLeave();
        for (var each : asked.entrySet()) {
            try {
                Report report = each.getValue().join();
                reports.put(each.getKey(), report.text());
                // The oldest member has seen every gateway that left.
                since = Math.min(since, peers.clock.millis() - report.steadyFor());
            } catch (CompletionException noAnswer) {
                silent.add(new Silent(each.getKey(), null, null));
            }
        }
        peers.fleet.strangers().forEach(stranger -> silent.add(new Silent(stranger.address(), null, null)));
        return new Replies(reports, silent, peers.fleet.isSettled(), since);
    }

    private static Report readReport(DataInput in) throws IOException {
        return new Report(in.readLong(), String.join("\n", Wire.readAll(in, DataInput::readUTF)));
    }

    /** It may block. */
    Wire.Body report(long steadyFor) {
        List<String> lines = requireNonNull(reporter).report().lines().toList();
        return out -> {
            out.writeLong(steadyFor);
            Wire.writeAll(out, lines, out::writeUTF);
        };
    }

    @Override
    public void list(Map<Name, Listing> latest) {
        instances = latest;
    }

    @Override
    public CompletableFuture<Optional<Listing>> locate(Name name) {
        Peers peers = running.get();
        if (peers == null) {
            return completedFuture(Optional.empty());
        }
        Wire.Body question = out -> {
            out.writeUTF(name.service());
            out.writeLong(name.token());
        };
        Wire.Reader<Listing> reader = in -> new Listing(in.readUTF(), in.readUTF(), in.readBoolean(), in.readUTF());
        return Flux.fromIterable(peers.fleet.others())
                .flatMap(member -> Mono.fromFuture(
                                peers.ask(member, Wire.Kind.LOCATE, question, LOCATE_TIMEOUT, reader), true)
                        .onErrorComplete())
                .next()
                .singleOptional()
                .toFuture();
    }

    CompletableFuture<Wire.Body> locate(DataInput question) throws IOException {
        Listing listing = instances.get(new Name(question.readUTF(), question.readLong()));
        return listing == null
                ? failedFuture(PeerChannel.NO_ANSWER)
                : completedFuture(out -> {
                    out.writeUTF(listing.instance());
                    out.writeUTF(listing.address());
                    out.writeBoolean(listing.secure());
                    out.writeUTF(listing.version());
                });
    }
}
