package dev.gatewaylb.testing;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.Socket;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Sends requests to one loopback port. Headers are given as names and values in turn. */
public class Client {

    /** The header that tests use as the key. */
    public static final String USER = "X-User-Id";

    /** The size of the largest tests. {@code -Dmany=10000} gives their full size, which takes minutes longer. */
    public static final int MANY = Integer.getInteger("many", 2000);

    private static final Duration TIMEOUT = Duration.ofSeconds(60);
    private static final int CALLERS = 8;
    private static final HttpClient HTTP =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

    private final int port;

    public Client(int port) {
        this.port = port;
    }

    /** {@code prefix-0} and so on. */
    public static List<String> keys(String prefix, int count) {
        return IntStream.range(0, count).mapToObj(i -> prefix + '-' + i).toList();
    }

    /** Calls the function for every item, on several threads. The results keep the items' order. */
    public static <T, R> Map<T, R> inParallel(int threads, Collection<T> items, Function<T, R> function) {
        ExecutorService callers = Executors.newFixedThreadPool(threads);
        try {
            Map<T, CompletableFuture<R>> pending = new LinkedHashMap<>();
            items.forEach(
                    item -> pending.put(item, CompletableFuture.supplyAsync(() -> function.apply(item), callers)));
            Map<T, R> results = new LinkedHashMap<>();
            pending.forEach((item, result) -> results.put(item, result.join()));
            return results;
        } finally {
            callers.shutdownNow();
        }
    }

    public final int port() {
        return port;
    }

    public final URI uri(String path) {
        return URI.create("http://127.0.0.1:" + port + path);
    }

    public final HttpRequest.Builder request(String path, String... headers) {
        HttpRequest.Builder request = HttpRequest.newBuilder(uri(path)).timeout(TIMEOUT);
        return headers.length == 0 ? request : request.headers(headers);
    }

    public final HttpResponse<String> get(String path, String... headers) {
        return send(request(path, headers));
    }

    public final HttpResponse<String> send(HttpRequest.Builder request) {
        try {
            return HTTP.send(request.build(), HttpResponse.BodyHandlers.ofString());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new IllegalStateException(e);
        }
    }

    /** The name of the backend that answers this user; the status if it is not 200. */
    public final String backendOf(String path, String user) {
        return answer(get(path, USER, user));
    }

    /** The body, or the status if it is not 200. */
    public static String answer(HttpResponse<String> response) {
        return response.statusCode() == 200 ? response.body() : Integer.toString(response.statusCode());
    }

    /** {@link #backendOf} for each user. */
    public final Map<String, String> backendsOf(String path, Collection<String> users) {
        return inParallel(CALLERS, users, user -> backendOf(path, user));
    }

    /** All that comes on the socket up to and with this text, or until it closes. */
    public static String readUntil(Socket socket, String end) throws IOException {
        StringBuilder text = new StringBuilder();
        socket.setSoTimeout(30_000);
        for (int next;
                !text.toString().endsWith(end)
                        && (next = socket.getInputStream().read()) >= 0; ) {
            text.append((char) next);
        }
        return text.toString();
    }

    /** An open socket on which a GET has been sent with these header lines, byte for character. */
    public final Socket open(String path, String... headerLines) {
        try {
            Socket socket = new Socket(InetAddress.getLoopbackAddress(), port);
            socket.setSoTimeout((int) TIMEOUT.toMillis());
            String host =
                    Stream.of(headerLines).anyMatch(line -> line.startsWith("Host:")) ? "" : "Host: localhost\r\n";
            String lines = Stream.of(headerLines).map(line -> line + "\r\n").collect(Collectors.joining());
            String close = lines.contains("Connection:") ? "" : "Connection: close\r\n";
            String request = "GET " + path + " HTTP/1.1\r\n" + host + close + lines + "\r\n";
            socket.getOutputStream().write(request.getBytes(StandardCharsets.ISO_8859_1));
            return socket;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** {@link #answer} for a request that no client library would send. */
    public final String raw(String path, String... headerLines) {
        try (Socket socket = open(path, headerLines)) {
            String response = new String(socket.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
            String status = response.substring("HTTP/1.1 ".length(), "HTTP/1.1 200".length());
            return status.equals("200") ? response.substring(response.indexOf("\r\n\r\n") + 4) : status;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
