package dev.gatewaylb.ring.internal.store.peers;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.gatewaylb.ring.internal.Printable;
import dev.gatewaylb.ring.internal.RingClock;
import dev.gatewaylb.ring.internal.store.StoreObserver;
import java.io.DataInput;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executors;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jgroups.Address;
import org.jgroups.MergeView;
import org.jgroups.View;
import org.jgroups.stack.IpAddress;
import org.jspecify.annotations.Nullable;
import org.springframework.core.NestedExceptionUtils;
import org.springframework.scheduling.support.TaskUtils;

/**
 * This gateway's time among its peers. One thread looks for them, and opens the port once there can be any. Another ticks
 * and sends. Two more do what takes time in the number of pins.
 */
@SuppressWarnings("FutureReturnValueIgnored") // The repeated tasks end with their threads.
final class Peers implements PeerChannel.Listener {

    private static final Log LOG = LogFactory.getLog(Peers.class);
    private static final Duration TICK = Duration.ofMillis(20);
    private static final Duration BEAT = Duration.ofSeconds(1);
    private static final Duration SURVEY = Duration.ofSeconds(2);

    /** What outlasts one such time. */
    record Context(
            PeerSettings settings,
            GatewayList list,
            Supplier<List<byte[]>> secrets,
            Map<String, PeerLink> links,
            PeerBoard board,
            PeerRoster roster,
            StoreObserver observer,
            BooleanSupplier ready) {}

    private record Open(PeerStack stack, PeerChannel channel) {}

    final RingClock clock;
    final Fleet fleet;
    final ThreadPoolExecutor workers = new ThreadPoolExecutor(
            2, 2, 10, TimeUnit.SECONDS, new LinkedBlockingQueue<>(10_000), PeerChannel.threads("ring-peers-work-"));

    private final Context context;
    private final Neighbours neighbours;
    private final ScheduledExecutorService sender =
            Executors.newSingleThreadScheduledExecutor(PeerChannel.threads("ring-peers-"));
    private final ScheduledExecutorService surveyor =
            Executors.newSingleThreadScheduledExecutor(PeerChannel.threads("ring-peers-survey-"));
    private final AtomicBoolean statusIsDue = new AtomicBoolean();
    private final AtomicBoolean surveyIsDue = new AtomicBoolean();
    private volatile @Nullable Open open;

    private volatile Set<String> ownAddresses = Set.of();
    private volatile @Nullable IllegalStateException fault;
    private final AtomicBoolean reconnectIsDue = new AtomicBoolean();

    // These two are guarded by this object's lock.
    private @Nullable PeerKeys keys;
    private List<ByteBuffer> keyedWith = List.of();

    Peers(Context context, RingClock clock) {
        this.context = context;
        this.clock = clock;
        this.fleet = new Fleet(clock);
        this.neighbours = new Neighbours(context.settings(), context.list());
        workers.allowCoreThreadTimeOut(true);
    }

    void start() {
        if (context.list().service().isEmpty() && context.settings().addresses().isEmpty()) {
            fleet.surveyed(List.of(), 0);
        } else {
            repeat(surveyor, SURVEY, this::survey);
            repeat(sender, BEAT, this::statusChanged);
        }
        repeat(sender, TICK, this::tick);
    }

    private static void repeat(ScheduledExecutorService thread, Duration interval, Runnable task) {
        thread.scheduleWithFixedDelay(
                TaskUtils.decorateTaskWithErrorHandler(task, null, true), 0, interval.toNanos(), NANOSECONDS);
    }

    private void tick() {
        fleet.tick();
        context.links().values().forEach(PeerLink::tick);
        if (statusIsDue.getAndSet(false) && isOpen()) {
            broadcast(Wire.Kind.STATUS, status());
        }
        if (surveyIsDue.getAndSet(false) && fleet.isKnown()) {
            surveyor.execute(this::survey);
        }
    }

    private void survey() {
        int changes = fleet.changes();
        Neighbours.Survey found = neighbours.survey(met());
        if (open == null && (context.list().registers() || (found != null && found.listed()))) {
            connect(found == null ? List.of() : portsOf(found));
            changes = fleet.changes();
            // A member whose addresses are not known would count as a stranger.
            tellStatus().join();
            found = neighbours.survey(met());
        }
        Open joined = open;
        if (joined != null) {
            rekey();
            if (reconnectIsDue.getAndSet(false)) {
                joined.stack().reconnect();
            }
        }
        if (joined != null && found != null) {
            joined.stack().seek(portsOf(found));
        }
        if (found != null) {
            fleet.surveyed(found.strangers(), changes);
        }
    }

    private Set<String> met() {
        Open joined = open;
        IpAddress own = joined == null
                ? null
                : joined.stack().physical(joined.stack().channel().getAddress());
        ownAddresses = neighbours.ownAddresses(own == null ? 0 : own.getPort());
        Set<String> met = new HashSet<>(ownAddresses);
        fleet.statuses().forEach(status -> met.addAll(status.addresses()));
        return met;
    }

    private static List<InetSocketAddress> portsOf(Neighbours.Survey survey) {
        return survey.strangers().stream()
                .flatMap(stranger -> stranger.ports().stream())
                .toList();
    }

    private void connect(List<InetSocketAddress> others) {
        PeerSettings settings = context.settings();
        Open opening = null;
        try {
            rekey();
            PeerStack stack = new PeerStack(settings, context.list(), this::keys);
            opening = new Open(
                    stack,
                    new PeerChannel(
                            stack.channel()
                                    .name("gateway-" + ProcessHandle.current().pid()),
                            this,
                            sender));
            open = opening;
            stack.connect(others);
            met();
            fault = null;
            LOG.info("Listening for other gateways on " + nameOf(stack.channel().getAddress()));
        } catch (Exception e) {
            open = null;
            if (opening != null) {
                opening.channel().close();
            }
            IllegalStateException refusal = new IllegalStateException(
                    "The port for other gateways, " + settings.firstPort()
                            + ", cannot be opened. Set gateway.ring.peers.port to a free one: "
                            + Printable.of(
                                    NestedExceptionUtils.getMostSpecificCause(e).getMessage()),
                    e);
            if (fault == null && !surveyor.isShutdown()) {
                LOG.error(refusal.getMessage());
            }
            fault = refusal;
        }
    }

    /** The keys of the secrets as they are now, so that a handshake follows a refresh at once. */
    private synchronized PeerKeys keys() {
        rekey();
        return requireNonNull(keys);
    }

    /** If a secret has gone, every peer must connect again. A refresh that leaves no secret is refused. */
    private synchronized void rekey() {
        List<byte[]> secrets = context.secrets().get();
        List<ByteBuffer> latest = secrets.stream().map(ByteBuffer::wrap).toList();
        if (!latest.isEmpty() && !latest.equals(keyedWith)) {
            keys = new PeerKeys(secrets, context.list().service().toLowerCase(Locale.ROOT));
            if (!latest.containsAll(keyedWith)) {
                reconnectIsDue.set(true);
            }
            keyedWith = latest;
        }
    }

    /** Why the port is not open, though it should be. */
    @Nullable
    IllegalStateException fault() {
        return fault;
    }

    boolean isOpen() {
        Open joined = open;
        return joined != null && joined.stack().channel().isConnected();
    }

    String nameOf(Address member) {
        Open joined = open;
        IpAddress address = joined == null ? null : joined.stack().physical(member);
        return address == null ? member.toString() : address.printIpAddress();
    }

    void statusChanged() {
        statusIsDue.set(true);
    }

    private Status status() {
        Map<String, Boolean> tables = new HashMap<>();
        context.links().forEach((scope, link) -> tables.put(scope, link.hasTable()));
        return new Status(
                clock.millis(),
                ownAddresses,
                tables,
                context.board().orders(),
                context.board().seen());
    }

    /** Exchanges statuses with every member, and yields whether all answered. */
    CompletableFuture<Boolean> tellStatus() {
        Status status = status();
        return CompletableFuture.allOf(fleet.others().stream()
                        .map(member -> ask(member, Wire.Kind.STATUS, status, BEAT, Status::read)
                                .thenAccept(theirs -> heard(member, theirs)))
                        .toArray(CompletableFuture<?>[]::new))
                .handle((done, error) -> error == null);
    }

    private void heard(Address member, Status status) {
        context.board().heard(status);
        if (fleet.heard(member, status)) {
            surveyIsDue.set(true);
        }
    }

    @Override
    public void viewChanged(View view) {
        Open joined = open;
        if (joined != null) {
            int before = fleet.others().size();
            fleet.viewChanged(joined.stack().channel().getAddress(), view.getMembers(), view instanceof MergeView);
            if (before > 0 || view.size() > 1) {
                LOG.info("This gateway's peers are now "
                        + fleet.others().stream().map(this::nameOf).toList());
            }
            statusChanged();
            surveyIsDue.set(true);
        }
    }

    @Override
    public CompletableFuture<Wire.Body> received(Address member, Wire.Kind kind, DataInput body) throws IOException {
        return switch (kind) {
            case STATUS -> {
                heard(member, Status.read(body));
                yield completedFuture(out -> status().write(out));
            }
            case REPORT ->
                CompletableFuture.supplyAsync(
                        () -> context.roster().report(clock.millis() - fleet.lastLeave()), workers);
            case LOCATE -> context.roster().locate(body);
            default -> {
                PeerLink link = context.links().get(body.readUTF());
                yield link == null ? failedFuture(PeerChannel.NO_ANSWER) : link.received(member, kind, body);
            }
        };
    }

    <T> CompletableFuture<T> ask(Address member, Wire.Kind kind, Wire.Body body, Duration wait, Wire.Reader<T> reader) {
        Open joined = open;
        return joined == null
                ? failedFuture(PeerChannel.NO_ANSWER)
                : joined.channel().ask(member, kind, body, wait, reader);
    }

    <T> CompletableFuture<T> observed(StoreObserver.Operation operation, Supplier<CompletableFuture<T>> call) {
        long start = clock.nanos();
        CompletableFuture<T> answer = call.get();
        StoreObserver.Outcome failure = answer.isDone() ? StoreObserver.Outcome.SKIPPED : StoreObserver.Outcome.TIMEOUT;
        return answer.whenComplete((value, error) -> context.observer()
                .called(operation, error == null ? StoreObserver.Outcome.OK : failure, clock.nanos() - start));
    }

    void broadcast(Wire.Kind kind, Wire.Body body) {
        Open joined = open;
        if (joined != null && !fleet.others().isEmpty()) {
            joined.channel().broadcast(kind, body);
        }
    }

    /** Before the gateway is ready, a request waits for as long as the search for peers may take. */
    CompletableFuture<Void> whenStarted(CompletableFuture<Void> started, Duration wait) {
        CompletableFuture<Void> either = started.copy();
        if (context.ready().getAsBoolean()) {
            CompletableFuture.delayedExecutor(wait.toNanos(), NANOSECONDS, Runnable::run)
                    .execute(() -> either.complete(null));
        }
        return either;
    }

    /** Sends what is still owed, and leaves the cluster. It blocks for a moment. */
    void close() {
        surveyor.shutdownNow();
        CompletableFuture.runAsync(() -> context.links().values().forEach(PeerLink::tick), sender)
                .thenCompose(sent -> tellStatus())
                .exceptionally(error -> false)
                .join();
        Open joined = open;
        open = null;
        if (joined != null) {
            joined.channel().close();
        }
        sender.shutdownNow();
        workers.shutdownNow();
    }
}
