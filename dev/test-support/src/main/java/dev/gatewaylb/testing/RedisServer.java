package dev.gatewaylb.testing;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.awaitility.Awaitility.await;

import java.io.BufferedInputStream;
import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A real {@code redis-server} on a free loopback port, which keeps no data over a restart. */
public final class RedisServer implements AutoCloseable {

    private final Path program = Programs.require("redis-server", "apt-get install redis-server");
    private final int port = Programs.freePort();
    private final Path directory;
    private final boolean sentinel;
    private @Nullable Process process;

    private RedisServer(boolean sentinel, String... config) {
        this.sentinel = sentinel;
        try {
            directory = Files.createTempDirectory("redis");
            List<String> lines = new ArrayList<>(List.of("port " + port, "bind 127.0.0.1"));
            if (!sentinel) {
                lines.addAll(List.of("save \"\"", "repl-diskless-sync-delay 0"));
            }
            lines.addAll(List.of(config));
            Files.write(directory.resolve("redis.conf"), lines);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** A running server, with extra lines for its configuration file. */
    public static RedisServer start(String... config) {
        return new RedisServer(false, config).restart();
    }

    /** A server that has its port, and runs after {@link #restart()}. */
    public static RedisServer stopped() {
        return new RedisServer(false);
    }

    /** A Sentinel that alone decides, within a second, on the failover of the named master. */
    public static RedisServer sentinel(String name, RedisServer master) {
        return new RedisServer(
                        true,
                        "sentinel monitor " + name + " 127.0.0.1 " + master.port + " 1",
                        "sentinel down-after-milliseconds " + name + " 1000",
                        "sentinel failover-timeout " + name + " 3000")
                .restart();
    }

    /** Masters that share the hash slots equally. */
    public static List<RedisServer> cluster(int size) {
        List<RedisServer> nodes = new ArrayList<>();
        for (int i = 0; i < size; i++) {
            int bus = Programs.freePort();
            RedisServer node = start("cluster-enabled yes", "cluster-port " + bus);
            node.call("CLUSTER", "ADDSLOTSRANGE", i * 16384 / size, (i + 1) * 16384 / size - 1);
            node.call("CLUSTER", "SET-CONFIG-EPOCH", i + 1);
            nodes.forEach(earlier -> earlier.call("CLUSTER", "MEET", "127.0.0.1", node.port, bus));
            nodes.add(node);
        }
        nodes.forEach(node -> node.awaitReply("cluster_state:ok", "CLUSTER", "INFO"));
        return nodes;
    }

    public int port() {
        return port;
    }

    public String address() {
        return "127.0.0.1:" + port;
    }

    /** The properties that point a Spring Boot application at this server. */
    public String[] properties() {
        return new String[] {"spring.data.redis.host=127.0.0.1", "spring.data.redis.port=" + port};
    }

    /** Starts the server on its port, killing it first if it runs. */
    public RedisServer restart() {
        kill();
        List<String> command = new ArrayList<>(List.of(program.toString(), "redis.conf"));
        if (sentinel) {
            command.add("--sentinel");
        }
        try {
            process = new ProcessBuilder(command)
                    .directory(directory.toFile())
                    .redirectErrorStream(true)
                    .redirectOutput(directory.resolve("redis.log").toFile())
                    .start();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        awaitReply("PONG", "PING");
        return this;
    }

    public void kill() {
        if (process != null) {
            process.destroyForcibly().onExit().join();
            process = null;
        }
    }

    /** Freezes the process: its sockets stay open, and nothing answers. */
    public void pause() {
        signal("STOP");
    }

    public void resume() {
        signal("CONT");
    }

    private void signal(String name) {
        Programs.signal(Objects.requireNonNull(process, "The server is not running"), name);
    }

    /** Repeats a command until its reply contains the text. */
    public void awaitReply(String text, Object... command) {
        await().atMost(Duration.ofSeconds(30))
                .pollDelay(Duration.ZERO)
                .pollInterval(Duration.ofMillis(20))
                .ignoreExceptions()
                .until(() -> String.join(" ", call(command)).contains(text));
    }

    /** Runs a command on a new connection, and returns the reply's strings and numbers as one flat list. */
    public List<String> call(Object... command) {
        StringBuilder request = new StringBuilder("*" + command.length + "\r\n");
        for (Object part : command) {
            String text = part.toString();
            request.append("$" + text.getBytes(UTF_8).length + "\r\n" + text + "\r\n");
        }
        try (Socket socket = new Socket(InetAddress.getLoopbackAddress(), port)) {
            socket.setSoTimeout(10_000);
            socket.getOutputStream().write(request.toString().getBytes(UTF_8));
            List<String> reply = new ArrayList<>();
            read(new BufferedInputStream(socket.getInputStream()), reply);
            return reply;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static void read(InputStream in, List<String> reply) throws IOException {
        int type = in.read();
        String line = line(in);
        switch (type) {
            case '-' -> throw new IllegalStateException(line);
            case '*' -> {
                for (int left = Integer.parseInt(line); left > 0; left--) {
                    read(in, reply);
                }
            }
            case '$' -> {
                if (!line.equals("-1")) {
                    reply.add(new String(in.readNBytes(Integer.parseInt(line)), UTF_8));
                    line(in);
                }
            }
            default -> reply.add(line);
        }
    }

    private static String line(InputStream in) throws IOException {
        ByteArrayOutputStream line = new ByteArrayOutputStream();
        for (int next = in.read(); next != '\n'; next = in.read()) {
            if (next < 0) {
                throw new EOFException("redis-server closed the connection");
            }
            line.write(next);
        }
        return line.toString(UTF_8).strip();
    }

    @Override
    public void close() {
        kill();
        try (Stream<Path> files = Files.walk(directory)) {
            for (Path file : files.sorted(Comparator.reverseOrder()).toList()) {
                Files.delete(file);
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
