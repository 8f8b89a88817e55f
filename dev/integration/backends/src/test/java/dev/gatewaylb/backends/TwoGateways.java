package dev.gatewaylb.backends;

import static dev.gatewaylb.backends.Deployment.PATIENCE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.gatewaylb.testing.Programs;
import dev.gatewaylb.testing.Relay;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Two gateways on one file, in front of A and B. A client's requests go to them in turn. */
final class TwoGateways implements AutoCloseable {

    /** Which gateway carries a client's WebSocket or event stream. */
    enum Streams {
        /** The one that restarts. */
        CUT,
        /** The other: for protocols whose session ends with its stream, whatever a gateway does. */
        KEPT,
        /** Each in turn: for clients that reconnect. */
        BOTH
    }

    private static final Pattern STREAM =
            Pattern.compile("(?is)GET .*\r\n(upgrade: websocket|accept: [^\r]*text/event-stream).*");

    private final Config config;
    private final String[] properties;
    private final int[] peerPorts = {Programs.freePort(), Programs.freePort()};
    private final Instance a;
    private final Instance b;
    private final Instance c;
    private final List<Relay> relays = new ArrayList<>();
    private final AtomicInteger openOnFirst = new AtomicInteger();
    private final AtomicInteger sentToFirst = new AtomicInteger();
    private final Deployment second;
    private volatile Deployment first;
    private boolean firstInService = true;

    /** @param c joins later */
    TwoGateways(Config config, Instance a, Instance b, Instance c, String... properties) {
        this.config = config;
        // A connection for each request, so that a relay of connections can alternate requests.
        this.properties = Stream.concat(Stream.of(properties), Stream.of("server.netty.max-keep-alive-requests=1"))
                .toArray(String[]::new);
        this.a = a;
        this.b = b;
        this.c = c;
        this.first = start(0, a, b);
        this.second = start(1, a, b);
    }

    /** The list of peers stands in for a registry that has the gateways. */
    private Deployment start(int number, Instance... instances) {
        String[] peers = {
            "gateway.ring.peers.port=" + peerPorts[number],
            "gateway.ring.peers.addresses=127.0.0.1:" + peerPorts[1 - number]
        };
        boolean hasSecret = config.yaml().contains("RING_SECRETS");
        return new Deployment(
                config,
                List.of(instances),
                builder -> builder.properties(properties).properties(hasSecret ? peers : new String[0]));
    }

    /** An address for one client alone: on a shared one, its turn might always fall to the same gateway. */
    URI address(Streams streams) {
        AtomicInteger turn = new AtomicInteger();
        try {
            Relay relay = new Relay(
                    head -> STREAM.matcher(head).matches() ? stream(streams, turn) : request(turn.getAndIncrement()));
            relays.add(relay);
            return relay.uri();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private synchronized Relay.Target stream(Streams streams, AtomicInteger turn) {
        boolean byFirst =
                firstInService && (streams == Streams.BOTH ? turn.getAndIncrement() % 2 == 0 : streams == Streams.CUT);
        sentToFirst.addAndGet(byFirst ? 1 : 0);
        return new Relay.Target((byFirst ? first : second).gateway().port(), () -> {});
    }

    private synchronized Relay.Target request(int turn) {
        if (turn % 2 == 0 && firstInService) {
            sentToFirst.incrementAndGet();
            openOnFirst.incrementAndGet();
            return new Relay.Target(first.gateway().port(), openOnFirst::decrementAndGet);
        }
        return new Relay.Target(second.gateway().port(), () -> {});
    }

    /**
     * Keeps sessions in use while C joins, a gateway restarts and A begins to drain.
     *
     * @param earlier sessions that began elsewhere
     * @param kinds ways to begin a session; every instance gets some of each
     * @return all the sessions
     */
    <S extends Session> List<S> loseNoSession(List<S> earlier, List<Supplier<S>> kinds) {
        List<S> sessions = new ArrayList<>(earlier);
        kinds.forEach(kind -> sessions.addAll(beginOn(kind, "A", "B")));

        keepInUse(sessions, () -> {
            second.serve(a, b, c);
            first.serve(a, b, c);
        });
        kinds.forEach(kind -> sessions.addAll(beginOn(kind, "A", "B", "C")));

        keepInUse(sessions, this::restartFirst);

        keepInUse(sessions, () -> {
            first.drain(List.of(a), b, c);
            second.drain(List.of(a), b, c);
        });
        kinds.forEach(kind -> sessions.addAll(beginOn(kind, "B", "C")));
        return sessions;
    }

    /** Begins six sessions or more, until each of these instances has one. No other may get one. */
    private static <S extends Session> List<S> beginOn(Supplier<S> kind, String... instances) {
        List<S> sessions = new ArrayList<>();
        Set<String> reached = new HashSet<>();
        while (sessions.size() < 6 || (reached.size() < instances.length && sessions.size() < 60)) {
            S session = kind.get();
            sessions.add(session);
            reached.add(session.instance());
        }
        assertThat(reached).containsOnly(instances);
        return sessions;
    }

    private void keepInUse(List<? extends Session> sessions, Runnable change) {
        CompletableFuture<Void> changed = CompletableFuture.runAsync(change);
        try {
            await().atMost(PATIENCE.multipliedBy(2))
                    .pollInSameThread()
                    .pollDelay(Duration.ZERO)
                    .dontCatchUncaughtExceptions()
                    .until(() -> {
                        sessions.forEach(Session::goOn);
                        return changed.isDone();
                    });
        } finally {
            changed.join();
        }
        int before = sentToFirst.get();
        for (Session session : sessions) {
            session.goOn();
            session.goOn(); // By the other gateway.
        }
        assertThat(sentToFirst).as("requests to the gateway that restarts").hasValueGreaterThan(before);
    }

    /** As a rolling update does: no new requests, then time for the open ones. Streams are cut. */
    private void restartFirst() {
        serveByFirst(false);
        await().atMost(PATIENCE).dontCatchUncaughtExceptions().until(() -> openOnFirst.get() == 0);
        first.close();
        first = start(0, a, b, c);
        serveByFirst(true);
    }

    private synchronized void serveByFirst(boolean inService) {
        firstInService = inService;
    }

    @Override
    public void close() throws IOException {
        for (Relay relay : relays) {
            relay.close();
        }
        first.close();
        second.close();
    }
}
