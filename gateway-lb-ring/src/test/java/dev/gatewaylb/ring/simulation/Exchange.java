package dev.gatewaylb.ring.simulation;

import dev.gatewaylb.ring.internal.cluster.Decision;
import dev.gatewaylb.ring.internal.http.RequestView;
import dev.gatewaylb.ring.internal.request.Admission;
import dev.gatewaylb.ring.internal.request.Failover;
import dev.gatewaylb.ring.internal.request.RequestRejectedException;
import dev.gatewaylb.ring.internal.request.RingRequest;
import dev.gatewaylb.ring.internal.request.Sent;
import dev.gatewaylb.ring.internal.route.Route;
import java.io.IOException;
import java.net.ConnectException;
import java.net.URI;
import java.util.Arrays;
import java.util.concurrent.CompletableFuture;
import org.springframework.http.HttpHeaders;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;

/** One request or WebSocket, taken through a gateway as a stack with {@code Retry=2} would. */
@SuppressWarnings("StaticAssignmentOfThrowable") // Shared, as stack traces would take most of the time.
final class Exchange implements RequestView {

    private static final URI ROOT = URI.create("/");
    private static final IOException REFUSED = traceless(new ConnectException("Connection refused"));
    private static final IOException UNREACHED = traceless(new ConnectException("Connection timed out"));
    private static final IOException RESET = traceless(new IOException("Connection reset"));
    private static final IOException EXHAUSTED = traceless(new IOException("Too many open files"));
    private static final IOException NOBODY = traceless(new IOException("Unable to find instance"));

    private final Schedule schedule;
    private final HttpHeaders headers;
    private final boolean socket;
    private final long connectTimeout;
    private final RingRequest request;
    final Gateway gateway;
    final Route process;
    final Visitor user;

    /** The user's as the request left. */
    final Visitor.Session session;

    final long sentAt;

    /** Whether an attempt has met anything but an answer or a refusal. */
    boolean metSilence;

    int attempts;
    private int retries;
    private long endsAt;
    private long dialledAt;
    private boolean over;
    private CompletableFuture<Void> pause;
    private Pass pass;

    /** The host that has the WebSocket, and the same while it has not answered the handshake. */
    private Host peer;

    private Host handshake;

    Exchange(Schedule schedule, Gateway gateway, Visitor user, boolean socket, long patience) {
        this.schedule = schedule;
        this.gateway = gateway;
        this.process = gateway.route;
        this.user = user;
        this.session = user.session;
        this.headers = user.headers;
        this.socket = socket;
        this.sentAt = schedule.now;
        this.endsAt = schedule.now + patience;
        this.connectTimeout = schedule.random.nextBoolean() ? 1_000 : 30_000;
        this.request = Admission.admit(process, this, Mono::just, Mono::error).block();
    }

    private static IOException traceless(IOException error) {
        error.setStackTrace(new StackTraceElement[0]);
        return error;
    }

    void send() {
        request.beginAttempt();
        Failover.send(request, () -> pass = new Pass()).subscribe(this::answered, this::failed);
    }

    /** Returns whether it is over. */
    boolean step() {
        if (over || process != gateway.route || schedule.now >= endsAt) {
            if (!over) {
                schedule.log(this, "is given up", "", "");
                end();
            }
        } else if (pause != null) {
            CompletableFuture<Void> ending = pause;
            pause = null;
            ending.complete(null);
        } else if (pass != null && pass.target != null) {
            pass.advance();
        } else if (handshake != null) {
            shakeHands();
        }
        return over;
    }

    private void shakeHands() {
        Host.State state = gateway.link(handshake).state();
        switch (state) {
            case RUNNING, TAKEN -> request.handshakeAnswered(101);
            case BEHIND_A_SIDECAR -> request.handshakeAnswered(503);
            case BROKEN, REFUSING, STOPPED -> request.handshakeBroke();
            case BACKLOGGED, FROZEN, STUCK -> {
                schedule.oracle.waits(this, gateway.link(handshake), schedule.now - dialledAt);
                return;
            }
        }
        handshake = null;
        endsAt = state == Host.State.RUNNING || state == Host.State.TAKEN ? endsAt : schedule.now;
    }

    private final class Pass implements Failover.Pass<Integer> {
        private final Sinks.One<Integer> status = Sinks.unsafe().one();
        private Sent sent = Sent.NOTHING;
        private Host target;
        private Exception interruption;

        @Override
        public Mono<Integer> send() {
            request.choose(null)
                    .thenAccept(this::dial)
                    .exceptionally(schedule::fail)
                    .isDone();
            return status.asMono();
        }

        private void dial(Decision decision) {
            if (over) {
                return;
            }
            if (decision.member() == null) {
                sent = null;
                status.tryEmitError(NOBODY);
                return;
            }
            target = schedule.host(decision.member().id());
            dialledAt = schedule.now;
            schedule.log(Exchange.this, "goes to", target, decision.reason());
            schedule.oracle.asked(Exchange.this, target);
            attempts++;
            // A user who comes back to an address may do so by the old pin.
            if (user.pinnedAt[target.index] == 0) {
                user.pinnedAt[target.index] = schedule.now;
            }
            if (user.triedAt[target.index] == 0) {
                user.triedAt[target.index] = schedule.now;
            }
            if (gateway.exhausted) {
                metSilence = true;
                status.tryEmitError(EXHAUSTED);
            } else {
                advance();
            }
        }

        void advance() {
            Link link = gateway.link(target);
            Host.State state = link.state();
            boolean connected = sent == Sent.PERHAPS;
            metSilence |= link.troubledFor > link.refusedFor + 1_200;
            metSilence |= state != Host.State.RUNNING && (connected || state != Host.State.REFUSING);
            if (interruption != null) {
                schedule.oracle.interrupted(Exchange.this, link);
                status.tryEmitError(interruption);
                return;
            }
            if (!connected && state == Host.State.REFUSING) {
                status.tryEmitError(REFUSED);
                return;
            }
            if (!connected && state != Host.State.BACKLOGGED) {
                sent = Sent.PERHAPS;
                schedule.oracle.connected(Exchange.this, link);
                if (socket) {
                    status.tryEmitValue(101);
                    return;
                }
            }
            if (!link.answersProbes() && link.listed) {
                link.owedFor = Math.max(link.owedFor, 0);
            }
            int luck = schedule.random.nextInt(30);
            switch (state) {
                case RUNNING, TAKEN -> {
                    if (luck == 0 && schedule.troubled) {
                        metSilence = true;
                        status.tryEmitError(RESET);
                    } else {
                        status.tryEmitValue(luck == 1 ? 500 : luck == 2 && schedule.troubled ? 503 : 200);
                    }
                }
                case BEHIND_A_SIDECAR -> status.tryEmitValue(503);
                case BROKEN, REFUSING, STOPPED -> status.tryEmitError(RESET);
                case BACKLOGGED, FROZEN, STUCK -> {
                    schedule.oracle.waits(Exchange.this, link, schedule.now - dialledAt);
                    if (sent == Sent.NOTHING && schedule.now - dialledAt >= connectTimeout) {
                        status.tryEmitError(UNREACHED);
                    }
                }
            }
        }

        @Override
        public void interrupt(Exception error) {
            interruption = error;
        }

        @Override
        public Sent abandon() {
            return sent;
        }
    }

    private void failed(Throwable error) {
        schedule.log(this, "fails:", error.getMessage(), "");
        if (error instanceof AssertionError
                || !(error instanceof IOException || error instanceof RequestRejectedException)) {
            schedule.fail(error);
        } else if (error == RESET && retries++ < 2) {
            send();
        } else {
            schedule.oracle.failed(this);
            end();
        }
    }

    private void answered(int status) {
        Host target = pass.target;
        pass = null;
        boolean serves = target.state == Host.State.RUNNING && (status == 200 || socket);
        boolean lacks = session == null || session.holder != target || session.process != target.process;
        HttpHeaders response = new HttpHeaders();
        if (!socket) {
            response.set(HttpHeaders.CONTENT_LENGTH, "0");
        }
        if (serves && lacks && !socket && schedule.setup.mode().hasIds()) {
            response.set(Setup.ID, user.key + '@' + schedule.now);
        }
        request.responded(status, response).join();
        if (status >= 500 && retries++ < 2) {
            send();
            return;
        }
        request.beforeCommit(status, response).join();
        schedule.log(this, "gets", status, target);
        boolean kept = user.keep(response);
        if (user.session != session) {
            schedule.oracle.answeredLate(this, kept);
        } else if (serves && !socket && (kept || user.headers.equals(headers))) {
            served(target, lacks);
        }
        if (socket) {
            endsAt = schedule.now + schedule.random.nextInt(10_000);
            user.idleFrom = schedule.now;
            peer = handshake = target;
            request.handshakeSent();
            shakeHands();
        } else {
            end();
        }
    }

    private void served(Host target, boolean begins) {
        if (!begins && session.orphanedAt > dialledAt) {
            // A later request has gone elsewhere meanwhile.
            return;
        }
        if (begins || session.orphaned) {
            user.session = new Visitor.Session(target, user.pinnedAt[target.index]);
        }
        Arrays.fill(user.triedAt, 0);
        user.session.servedAt = schedule.now;
        schedule.oracle.served(this, begins);
    }

    private void end() {
        over = true;
        request.end();
        user.idleFrom = schedule.now;
    }

    boolean isSocket() {
        return socket && pass == null;
    }

    @Override
    public CompletableFuture<?> pause() {
        pause = new CompletableFuture<>();
        return pause;
    }

    @Override
    public void disconnect() {
        schedule.oracle.disconnected(this, gateway.link(peer), handshake != null);
        endsAt = schedule.now;
    }

    @Override
    public boolean isUpgrade() {
        return socket;
    }

    @Override
    public String method() {
        return "GET";
    }

    @Override
    public HttpHeaders headers() {
        return headers;
    }

    @Override
    public URI uri() {
        return ROOT;
    }

    @Override
    public String originalPath() {
        return "/";
    }

    @Override
    public String toString() {
        return (socket ? "a socket of " : "") + user + " of " + (session == null ? "nobody" : session.holder) + " at "
                + gateway;
    }
}
