package dev.gatewaylb.ring.internal.store.peers;

import static java.util.Objects.requireNonNull;

import dev.gatewaylb.ring.internal.RingClock;
import dev.gatewaylb.ring.internal.store.DrainBoard;
import dev.gatewaylb.ring.internal.store.Link;
import dev.gatewaylb.ring.internal.store.Replica;
import dev.gatewaylb.ring.internal.store.Roster;
import dev.gatewaylb.ring.internal.store.Sharing;
import dev.gatewaylb.ring.internal.store.StoreObserver;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Flux;

/**
 * {@code sticky: peers}. It has threads only while a table is linked or a route's clients carry their pins. Such routes share
 * no pins, but still their drains and their instances.
 */
public final class PeerSharing implements Sharing {

    /** With the decision's own time, no request waits a second for a peer that is dead. */
    private static final Duration TIMEOUT = Duration.ofMillis(800);

    private final Supplier<RingClock> clock;
    private final Peers.Context context;
    private final List<StoreObserver> observers = new CopyOnWriteArrayList<>();
    private volatile @Nullable Peers peers;
    private volatile boolean ready;
    private boolean wanted;
    private boolean closed;

    public PeerSharing(
            PeerSettings settings, GatewayList list, Supplier<List<byte[]>> secrets, Supplier<RingClock> clock) {
        this.clock = clock;
        this.context = new Peers.Context(
                settings,
                list,
                secrets,
                new ConcurrentHashMap<>(),
                new PeerBoard(() -> peers, clock),
                new PeerRoster(() -> peers),
                (operation, outcome, nanos) -> observers.forEach(each -> each.called(operation, outcome, nanos)),
                () -> ready);
    }

    @Override
    public String mode() {
        return "peers";
    }

    @Override
    public synchronized Link open(String service, String group, Replica replica) {
        PeerLink link = new PeerLink(service + '\0' + group, replica, start(), this::release);
        context.links().put(link.scope(), link);
        requireNonNull(peers).statusChanged();
        return link;
    }

    /** Says whether to be among the peers though no table is linked. */
    public synchronized void want(boolean anyway) {
        wanted = anyway && !closed;
        if (wanted) {
            start();
        }
        stopIfIdle();
    }

    private Peers start() {
        Peers running = peers;
        if (running == null) {
            running = new Peers(context, clock.get());
            peers = running;
            running.start();
        }
        return running;
    }

    private synchronized void release(PeerLink link) {
        context.links().values().remove(link);
        stopIfIdle();
    }

    /** On another thread, since a refresh must not wait for the peers. */
    private void stopIfIdle() {
        Peers running = peers;
        if (running != null && !wanted && context.links().isEmpty()) {
            peers = null;
            context.board().clear();
            PeerChannel.threads("ring-peers-leave-").newThread(running::close).start();
        }
    }

    @Override
    public void awaitTables() {
        Peers running = peers;
        if (running != null) {
            long start = running.clock.nanos();
            Flux.interval(Duration.ZERO, Duration.ofMillis(20))
                    .takeWhile(tick -> running.fault() == null
                            && (context.links().values().stream().anyMatch(link -> link.state() == Link.State.LOADING)
                                    || (!running.fleet.isKnown()
                                            && running.clock.nanos() - start < PeerLink.LONGEST_SEARCH.toNanos())))
                    .blockLast();
            IllegalStateException fault = running.fault();
            if (fault != null) {
                throw fault;
            }
        }
        ready = true;
    }

    @Override
    public Duration timeout() {
        return TIMEOUT;
    }

    @Override
    public boolean inUse() {
        Peers running = peers;
        return running != null && running.isOpen();
    }

    @Override
    public boolean available() {
        Peers running = peers;
        return running != null && running.fleet.isWhole();
    }

    @Override
    public void observe(StoreObserver observer) {
        observers.add(observer);
    }

    @Override
    public DrainBoard drains() {
        return context.board();
    }

    @Override
    public Roster roster() {
        return context.roster();
    }

    @Override
    public synchronized void close() {
        Peers running = peers;
        closed = true;
        peers = null;
        if (running != null) {
            running.close();
        }
    }
}
