package dev.gatewaylb.ring.internal.store.peers;

import static java.util.Objects.requireNonNullElse;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.ConnectException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;
import java.net.Socket;
import java.net.SocketException;
import java.net.UnknownHostException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Flux;
import reactor.core.scheduler.Schedulers;

/** Finds the gateways that are listed and that this one has not met, and tries their ports. Its methods block. */
public final class Neighbours {

    private static final Log LOG = LogFactory.getLog(Neighbours.class);
    private static final int CONNECT_MILLIS = 1_000;
    private static final int MOST = 64;

    private enum Port {
        ACCEPTS,
        REFUSES,
        SILENT
    }

    /**
     * A gateway that is listed and may be serving.
     *
     * @param ports where it may listen for its peers, and something accepts a connection
     * @param mayHavePins false if it refuses on every such port, as one does that has no peers
     */
    record Stranger(String address, List<InetSocketAddress> ports, boolean mayHavePins) {}

    /** {@code listed} says whether anything is listed at all, be it this gateway. */
    record Survey(boolean listed, List<Stranger> strangers) {}

    private final PeerSettings settings;
    private final GatewayList list;
    private volatile @Nullable List<GatewayList.Listed> lastList;

    public Neighbours(PeerSettings settings, GatewayList list) {
        this.settings = settings;
        this.list = list;
    }

    /** Every way to write the addresses on which this gateway serves, and listens for peers unless that port is 0. */
    Set<String> ownAddresses(int peerPort) {
        Set<String> own = new TreeSet<>();
        for (InetAddress address : localAddresses()) {
            IntStream.of(list.webPort(), peerPort)
                    .filter(port -> port > 0)
                    .forEach(port -> own.add(name(address, port)));
        }
        GatewayList.Listed registered = list.registration();
        if (registered != null) {
            own.add(name(registered.host(), registered.port()));
        }
        return own;
    }

    private List<InetAddress> localAddresses() {
        InetAddress bound = list.bindAddress();
        try {
            return bound != null
                    ? List.of(bound)
                    : NetworkInterface.networkInterfaces()
                            .flatMap(NetworkInterface::inetAddresses)
                            .toList();
        } catch (SocketException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** The other gateways of this service that accept a connection on the port that they serve on. */
    public List<String> serving() {
        Set<String> own = ownAddresses(0);
        return inParallel(
                requireNonNullElse(read(), List.<GatewayList.Listed>of()),
                entry -> isAmong(entry, own)
                                || resolve(entry.host()).noneMatch(host -> tryPort(host, entry.port()) == Port.ACCEPTS)
                        ? Stream.empty()
                        : Stream.of(name(entry.host(), entry.port())));
    }

    /** Null until the registry has answered once. {@code met} are the addresses of this gateway and its peers. */
    @Nullable
    Survey survey(Set<String> met) {
        List<GatewayList.Listed> listed = read();
        if (listed == null && settings.addresses().isEmpty()) {
            return null;
        }
        List<GatewayList.Listed> entries = requireNonNullElse(listed, List.of());
        List<Stranger> strangers = new ArrayList<>(inParallel(entries, entry -> registered(entry, met)));
        List<InetSocketAddress> given = settings.addresses().stream()
                .map(PeerSettings::parse)
                .flatMap(address ->
                        resolve(address.getHostString()).map(host -> new InetSocketAddress(host, address.getPort())))
                .toList();
        strangers.addAll(inParallel(given, address -> given(address, met)));
        return new Survey(!entries.isEmpty() || !settings.addresses().isEmpty(), strangers);
    }

    private Stream<Stranger> registered(GatewayList.Listed entry, Set<String> met) {
        if (isAmong(entry, met)) {
            return Stream.empty();
        }
        return resolve(entry.host())
                .filter(host -> tryPort(host, entry.port()) != Port.REFUSES)
                .limit(1)
                .map(host ->
                        stranger(name(entry.host(), entry.port()), host, requireNonNullElse(entry.peerPort(), 0), met));
    }

    /** Only its port for peers is known, so a refusal there means that it does not run. */
    private Stream<Stranger> given(InetSocketAddress address, Set<String> met) {
        int port = address.getPort() == 0 ? settings.firstPort() : address.getPort();
        return Stream.of(stranger(name(address.getAddress(), port), address.getAddress(), address.getPort(), met))
                .filter(Stranger::mayHavePins);
    }

    private Stranger stranger(String name, InetAddress host, int knownPort, Set<String> met) {
        List<InetSocketAddress> open = new ArrayList<>();
        int last = knownPort != 0 ? knownPort : settings.lastPort();
        for (int port = knownPort != 0 ? knownPort : settings.firstPort(); port <= last; port++) {
            Port answer = met.contains(name(host, port)) ? Port.REFUSES : tryPort(host, port);
            if (answer == Port.ACCEPTS) {
                open.add(new InetSocketAddress(host, port));
            } else if (answer == Port.SILENT) {
                // A firewall may let only the first port through, and that one may be a peer's.
                return new Stranger(name, open, !open.isEmpty() || knownPort != 0 || port == settings.firstPort());
            }
        }
        return new Stranger(name, open, !open.isEmpty());
    }

    /** The last list stands while the registry fails. */
    private @Nullable List<GatewayList.Listed> read() {
        try {
            lastList = list.service().isEmpty() ? List.of() : list.read();
        } catch (RuntimeException e) {
            LOG.debug("The registry's list of gateways could not be read", e);
        }
        return lastList;
    }

    private static boolean isAmong(GatewayList.Listed entry, Set<String> addresses) {
        return addresses.contains(name(entry.host(), entry.port()))
                || resolve(entry.host()).anyMatch(host -> addresses.contains(name(host, entry.port())));
    }

    private static Stream<InetAddress> resolve(String host) {
        try {
            return Stream.of(InetAddress.getAllByName(host));
        } catch (UnknownHostException noneRuns) {
            return Stream.empty();
        }
    }

    private static Port tryPort(InetAddress host, int port) {
        try (Socket socket = new Socket()) {
            socket.connect(new InetSocketAddress(host, port), CONNECT_MILLIS);
            return Port.ACCEPTS;
        } catch (ConnectException e) {
            return Port.REFUSES;
        } catch (IOException e) {
            return Port.SILENT;
        }
    }

    private static <T, R> List<R> inParallel(List<T> items, Function<T, Stream<R>> work) {
        return Flux.fromIterable(items)
                .take(MOST)
                .flatMapSequential(
                        item -> Flux.fromStream(() -> work.apply(item)).subscribeOn(Schedulers.boundedElastic()),
                        MOST / 4)
                .toStream()
                .toList();
    }

    /** Without an IPv6 address's scope, which differs from host to host. */
    private static String name(InetAddress host, int port) {
        return name(host.getHostAddress().replaceFirst("%.*", ""), port);
    }

    private static String name(String host, int port) {
        return host.toLowerCase(Locale.ROOT) + ':' + port;
    }
}
