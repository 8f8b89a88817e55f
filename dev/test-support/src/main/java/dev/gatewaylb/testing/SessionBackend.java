package dev.gatewaylb.testing;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.springframework.cloud.client.ServiceInstance;

/**
 * A backend that keeps sessions in memory, as a servlet container does. It answers with its name. To a {@code SID} cookie
 * that it does not know it answers with a new session, and counts that one as lost. The last segment of the path may say
 * more: {@code poll} waits, {@code upload} answers with the body's length too, {@code events} streams for ever, and
 * {@code logout} releases the pin.
 */
public final class SessionBackend implements AutoCloseable {

    private static final Pattern SID = Pattern.compile("SID=([\\w.-]+)");

    static {
        // Otherwise each answer's body waits 40 ms for the acknowledgement of its headers.
        System.setProperty("sun.net.httpserver.nodelay", "true");
    }

    private final String name;
    private final int port;
    private final ExecutorService threads = Executors.newCachedThreadPool();
    private final Set<String> sessions = ConcurrentHashMap.newKeySet();
    private final AtomicInteger lost = new AtomicInteger();
    private final AtomicInteger probes = new AtomicInteger();
    private final AtomicInteger waiting = new AtomicInteger();
    private final Queue<String> previousInstances = new ConcurrentLinkedQueue<>();
    private final Queue<Integer> faults = new ConcurrentLinkedQueue<>();
    private volatile int seats = Integer.MAX_VALUE;
    private volatile int refusal;
    private volatile boolean stuck;
    private volatile boolean behindASidecar;
    private HttpServer server;
    private volatile CountDownLatch running = new CountDownLatch(0);
    private volatile Map<String, String> headers = Map.of();

    public SessionBackend(String name) {
        this(name, Programs.freePort());
    }

    public SessionBackend(String name, int port) {
        this.name = name;
        this.port = port;
        this.server = open();
    }

    private HttpServer open() {
        HttpServer opened;
        try {
            opened = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), port), 0);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        opened.createContext("/", this::answer);
        opened.setExecutor(threads);
        opened.start();
        return opened;
    }

    private void answer(HttpExchange exchange) throws IOException {
        try (exchange) {
            boolean probe = exchange.getRequestMethod().equals("OPTIONS")
                    || exchange.getRequestURI().getPath().equals("/ping");
            probes.addAndGet(probe ? 1 : 0);
            String path = exchange.getRequestURI().getPath();
            waiting.incrementAndGet();
            (path.endsWith("/poll") || (stuck && !probe) ? new CountDownLatch(1) : running).await();
            int length = exchange.getRequestBody().readAllBytes().length;
            waiting.decrementAndGet();
            Integer fault = behindASidecar ? Integer.valueOf(503) : probe ? Integer.valueOf(404) : faults.poll();
            if (fault == null && !keepSession(exchange)) {
                fault = refusal;
            }
            if (fault == null) {
                headers.forEach(exchange.getResponseHeaders()::add);
                previousInstances.addAll(
                        exchange.getRequestHeaders().getOrDefault("Ring-Previous-Instance", List.of()));
                if (path.endsWith("/logout")) {
                    exchange.getResponseHeaders().add("Ring-Release", "true");
                } else if (path.endsWith("/events")) {
                    stream(exchange);
                }
                byte[] body = (path.endsWith("/upload") ? name + ' ' + length : name).getBytes(StandardCharsets.UTF_8);
                exchange.sendResponseHeaders(200, body.length);
                exchange.getResponseBody().write(body);
            } else if (fault != 0) {
                exchange.sendResponseHeaders(fault, -1);
            }
        } catch (InterruptedException closing) {
            Thread.currentThread().interrupt();
        }
    }

    private void stream(HttpExchange exchange) throws IOException, InterruptedException {
        exchange.getResponseHeaders().add("Content-Type", "text/event-stream");
        exchange.sendResponseHeaders(200, 0);
        exchange.getResponseBody().write(("data:" + name + "\n\n").getBytes(StandardCharsets.UTF_8));
        exchange.getResponseBody().flush();
        new CountDownLatch(1).await();
    }

    /** False if it has no seat for a new one. */
    private synchronized boolean keepSession(HttpExchange exchange) {
        Matcher sent = SID.matcher(String.valueOf(exchange.getRequestHeaders().get("Cookie")));
        boolean hasId = sent.find();
        if (!hasId || !sessions.contains(sent.group(1))) {
            if (sessions.size() >= seats) {
                return false;
            }
            lost.addAndGet(hasId ? 1 : 0);
            String id = UUID.randomUUID() + "." + name;
            sessions.add(id);
            exchange.getResponseHeaders().add("Set-Cookie", "SID=" + id + "; Path=/");
        }
        return true;
    }

    /** From now it answers a new session with this status once it has so many. */
    public void seat(int most, int status) {
        refusal = status;
        seats = most;
    }

    /** How many it has begun. */
    public int sessions() {
        return sessions.size();
    }

    public String name() {
        return name;
    }

    public int port() {
        return port;
    }

    /** Its entry in a registry, with metadata as names and values in turn. */
    public ServiceInstance instance(String... metadata) {
        return TestRegistry.instance(port(), metadata);
    }

    /** How often it was asked for a session that it lacked. */
    public int lost() {
        return lost.get();
    }

    /** Each {@code Ring-Previous-Instance} that it was sent. */
    public List<String> previousInstances() {
        return List.copyOf(previousInstances);
    }

    public int probes() {
        return probes.get();
    }

    /** Requests that it has not answered. */
    public int waiting() {
        return waiting.get();
    }

    /** Accepts connections and answers nothing, until it is resumed. */
    public void pause() {
        running = new CountDownLatch(1);
    }

    public void resume() {
        running.countDown();
    }

    /** Refuses connections and keeps its sessions, until it listens again. */
    public void refuse() {
        server.stop(0);
    }

    public void listen() {
        server = open();
    }

    /** From now it answers probes and nothing else. */
    public void getStuck() {
        stuck = true;
    }

    /** From now everything gets a 503, as from the sidecar of a dead application. */
    public void dieBehindASidecar() {
        behindASidecar = true;
    }

    /** Answers one request with this status; for 0, closes its connection instead. */
    public void failOnce(int status) {
        faults.add(status);
    }

    public void addToEveryAnswer(String header, String value) {
        headers = Map.of(header, value);
    }

    @Override
    public void close() {
        threads.shutdownNow();
        server.stop(0);
    }
}
