import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.SecureRandom;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Base64;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Runs the packaged application on this JVM's Java, and uses it over HTTP. Arguments: the jar; its profiles. */
public final class Check {

    private static final InetAddress LOOPBACK = InetAddress.getLoopbackAddress();
    private static final Set<String> NAMES = Set.of("A", "B", "C");

    private final HttpClient client =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
    private final Map<String, HttpServer> backends = new HashMap<>();
    private final List<Process> processes = new ArrayList<>();
    private List<String> gateway = List.of();
    private final Path jar;
    private final Path log;
    private final int port = freePort();
    private final int redisPort = freePort();
    private final int[] peerPorts = {freePort(), freePort()};
    private final int otherPort = freePort();

    private Check(Path jar) throws IOException {
        this.jar = jar;
        this.log = Files.createTempFile(jar.getParent(), "run", ".log");
    }

    public static void main(String[] args) throws Exception {
        Check check = new Check(Path.of(args[0]));
        try {
            check.run(List.of(args[1].split(",", -1)));
            System.out.println("  works on Java " + Runtime.version().feature());
        } catch (Exception | AssertionError e) {
            System.err.println(Files.readString(check.log));
            throw e;
        } finally {
            check.processes.forEach(Process::destroyForcibly);
            check.backends.values().forEach(backend -> backend.stop(0));
        }
    }

    private void run(List<String> profiles) throws Exception {
        boolean full = profiles.contains("full");
        startAll(profiles);
        expect(
                "it runs generated code",
                profiles.contains("aot"),
                Files.readString(log).contains("AOT-processed"));

        Map<String, String> first = backendsOfUsers();
        expect("users spread over the backends", NAMES, Set.copyOf(first.values()));
        expect("each user stays on one backend", first, backendsOfUsers());

        Set<String> plain = new HashSet<>();
        for (int i = 0; i < NAMES.size(); i++) {
            plain.add(get("/static/x", "X-User-Id", "user-0").body());
        }
        expect("a route without Ring stays round robin", NAMES, plain);

        HttpResponse<String> visit = get("/browser/x");
        String cookie = visit.headers().firstValue("Set-Cookie").orElseThrow().split(";", 2)[0];
        for (int i = 0; i < NAMES.size(); i++) {
            expect(
                    "the cookie pins a browser",
                    visit.body(),
                    get("/browser/x", "Cookie", cookie).body());
        }

        if (full) {
            expectText("/actuator/health", "UP");
            expectText("/actuator/metrics", "gateway.ring.");
            expectText("/actuator/ring", address("B"));
            expectText("/actuator/ring/ui", "<html");
            expectText("/actuator/ring/routes/cart?key=user-0", "\"instance\":\"" + address(first.get("user-0")));
            expect("Redis holds a pin for each user", true, keysInRedis() >= first.size());
        }

        if (profiles.contains("aot")) {
            checkPeers();
        }

        backends.get("C").stop(0);
        Map<String, String> after = backendsOfUsers();
        first.forEach((user, backend) ->
                expect("only the lost backend's users move", backend.equals("C"), !backend.equals(after.get(user))));
    }

    /** The second gateway would place every user on A, and must get their pins from the first. */
    private void checkPeers() throws Exception {
        Map<String, String> homes = new HashMap<>();
        for (int i = 0; i < 20; i++) {
            homes.put("user-" + i, get("/rooms/x", "X-User-Id", "user-" + i).body());
        }
        List<String> second = new ArrayList<>(gateway);
        second.replaceAll(word -> word.equals("--server.port=" + port) ? "--server.port=" + otherPort : word);
        second.replaceAll(word -> word.replace("peers.port=" + peerPorts[0], "peers.port=" + peerPorts[1]));
        second.add("--spring.cloud.discovery.client.simple.instances.cart[0].metadata.weight=1e9");
        start(second, peerPorts[1]);
        for (var home : homes.entrySet()) {
            URI other = URI.create("http://127.0.0.1:" + otherPort + "/rooms/x");
            HttpRequest request = HttpRequest.newBuilder(other).header("X-User-Id", home.getKey()).build();
            expect("a peer follows the pin", home.getValue(), client.send(request, HttpResponse.BodyHandlers.ofString()).body());
        }
    }

    private void startAll(List<String> profiles) throws Exception {
        byte[] secret = new byte[32];
        new SecureRandom().nextBytes(secret);
        List<String> command = new ArrayList<>(List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-XX:TieredStopAtLevel=1",
                "-XX:+UseSerialGC",
                "-Dspring.aot.enabled=" + profiles.contains("aot"),
                "-jar",
                jar.toString(),
                "--spring.profiles.active=" + String.join(",", profiles),
                "--server.address=127.0.0.1",
                "--server.port=" + port,
                // Keeps Spring Cloud from asking DNS for this machine's name.
                "--spring.cloud.inetutils.ignored-interfaces=.*",
                "--gateway.ring.secrets=" + Base64.getEncoder().encodeToString(secret)));
        for (String name : NAMES) {
            String property = "--spring.cloud.discovery.client.simple.instances.cart[" + backends.size() + "].uri";
            backends.put(name, startBackend(name));
            command.add(property + "=http://" + address(name));
        }
        if (profiles.contains("full")) {
            start(List.of("redis-server", "--bind", "127.0.0.1", "--port", "" + redisPort, "--save", ""), redisPort);
            command.addAll(List.of(
                    "--spring.data.redis.url=redis://127.0.0.1:" + redisPort,
                    // A cold JVM on a busy machine must not be taken for a slow Redis.
                    "--gateway.ring.redis.timeout=10s"));
        }
        command.add("--gateway.ring.peers.port=" + peerPorts[0]);
        command.add("--gateway.ring.peers.addresses=127.0.0.1:" + peerPorts[0] + ",127.0.0.1:" + peerPorts[1]);
        gateway = command;
        start(command, port);
    }

    private static HttpServer startBackend(String name) throws IOException {
        HttpServer server = HttpServer.create(new InetSocketAddress(LOOPBACK, 0), 0);
        server.createContext("/", exchange -> {
            // With no pooled connection, the first request after a stop is refused rather than cut off.
            exchange.getResponseHeaders().add("Connection", "close");
            exchange.sendResponseHeaders(200, name.length());
            exchange.getResponseBody().write(name.getBytes(StandardCharsets.UTF_8));
            exchange.close();
        });
        server.start();
        return server;
    }

    private void start(List<String> command, int listensOn) throws Exception {
        Process process = new ProcessBuilder(command)
                .directory(jar.getParent().toFile())
                .redirectErrorStream(true)
                .redirectOutput(ProcessBuilder.Redirect.appendTo(log.toFile()))
                .start();
        processes.add(process);
        Instant deadline = Instant.now().plusSeconds(120);
        while (process.isAlive() && Instant.now().isBefore(deadline)) {
            try {
                new Socket(LOOPBACK, listensOn).close();
                return;
            } catch (IOException notYet) {
                Thread.sleep(50);
            }
        }
        throw new AssertionError(command.get(0) + " did not start");
    }

    private Map<String, String> backendsOfUsers() throws Exception {
        Map<String, String> answers = new HashMap<>();
        for (int i = 0; i < 50; i++) {
            answers.put("user-" + i, get("/cart/x", "X-User-Id", "user-" + i).body());
        }
        return answers;
    }

    private HttpResponse<String> get(String path, String... headers) throws Exception {
        HttpRequest.Builder request = HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + port + path))
                .timeout(Duration.ofSeconds(30));
        if (headers.length > 0) {
            request.headers(headers);
        }
        HttpResponse<String> response = client.send(request.build(), HttpResponse.BodyHandlers.ofString());
        expect("the status of " + path, 200, response.statusCode());
        return response;
    }

    private int keysInRedis() throws IOException {
        Process cli = new ProcessBuilder("redis-cli", "-h", "127.0.0.1", "-p", "" + redisPort, "dbsize").start();
        return Integer.parseInt(new String(cli.getInputStream().readAllBytes(), StandardCharsets.UTF_8).strip());
    }

    private String address(String backend) {
        return "127.0.0.1:" + backends.get(backend).getAddress().getPort();
    }

    private void expectText(String path, String text) throws Exception {
        String body = get(path).body();
        expect(path + " holds " + text + " in " + body, true, body.contains(text));
    }

    private static void expect(String what, Object expected, Object actual) {
        if (!expected.equals(actual)) {
            throw new AssertionError(what + ": expected " + expected + " but got " + actual);
        }
    }

    private static int freePort() throws IOException {
        try (ServerSocket socket = new ServerSocket(0, 1, LOOPBACK)) {
            return socket.getLocalPort();
        }
    }
}
