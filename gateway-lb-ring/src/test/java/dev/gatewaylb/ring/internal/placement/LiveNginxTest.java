package dev.gatewaylb.ring.internal.placement;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.gatewaylb.testing.Programs;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** One nginx is both the proxy and every backend, and each backend answers with its own address. */
@Tag("slow")
class LiveNginxTest {

    private static final List<String> KEY_PREFIXES = List.of("user-", "é", "用户", "😀", "a b;c=");

    private record Upstream(SortedMap<String, Double> weights, Set<String> down) {}

    @TempDir
    Path directory;

    @Test
    void picksTheOwnersThatNginxPicks() throws Exception {
        Path nginx = Programs.require("nginx", "apt-get install nginx");
        Random random = new Random(1);
        List<Integer> ports =
                Stream.generate(Programs::freePort).distinct().limit(13).toList();
        int proxy = ports.get(0);
        List<String> servers = new ArrayList<>();
        ports.stream().skip(1).forEach(port -> servers.add("127.0.0.1:" + port));
        // In a socket's path, what looks like a port is none.
        Stream.of("a.sock", "b:80").forEach(file -> servers.add("unix:" + directory.resolve(file)));
        List<Upstream> upstreams =
                Stream.generate(() -> upstream(servers, random)).limit(10).toList();
        Path config = Files.writeString(directory.resolve("nginx.conf"), config(proxy, servers, upstreams));

        Process process = new ProcessBuilder(
                        nginx.toString(), "-p", directory.toString(), "-c", config.toString(), "-e", "stderr")
                .redirectError(ProcessBuilder.Redirect.INHERIT)
                .start();
        try {
            // nginx writes its pid once it listens.
            await().until(() -> Files.exists(directory.resolve("nginx.pid")));
            for (int u = 0; u < upstreams.size(); u++) {
                Upstream upstream = upstreams.get(u);
                Placement placement = Placements.nginx(upstream.weights());
                for (int k = 0; k < 200; k++) {
                    String key = KEY_PREFIXES.get(k % KEY_PREFIXES.size()) + random.nextInt();
                    int owner = placement.owner(
                            placement.position(key),
                            node -> upstream.down().contains(placement.nodes().get(node)) ? 0 : 1);

                    assertThat(placement.nodes().get(owner))
                            .as("%s in %s", key, upstream)
                            .isEqualTo(ask(proxy, u, key));
                }
            }
        } finally {
            process.destroy();
            process.waitFor();
        }
    }

    /** At most a third of the weight is down, as nginx turns to round robin after 20 down points in a row. */
    private static Upstream upstream(List<String> servers, Random random) {
        SortedMap<String, Double> weights = new TreeMap<>();
        for (int left = random.nextInt(2, 20); left > 0; left--) {
            weights.put(servers.get(random.nextInt(servers.size())), (double) random.nextInt(1, 8));
        }
        Set<String> down = new TreeSet<>();
        double spare = weights.values().stream().mapToDouble(w -> w).sum() / 3;
        for (String server : weights.keySet()) {
            if (random.nextInt(3) == 0 && weights.get(server) <= spare) {
                spare -= weights.get(server);
                down.add(server);
            }
        }
        return new Upstream(weights, down);
    }

    private static String config(int proxy, List<String> servers, List<Upstream> upstreams) {
        StringBuilder http = new StringBuilder();
        Stream.of("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
                .forEach(kind -> http.append(kind + "_temp_path temp;\n"));
        servers.forEach(server -> http.append("server { listen " + server + "; return 200 '" + server + "'; }\n"));
        for (int u = 0; u < upstreams.size(); u++) {
            Upstream upstream = upstreams.get(u);
            String lines = upstream.weights().entrySet().stream()
                    .map(server -> "server " + server.getKey() + " weight="
                            + server.getValue().intValue()
                            + (upstream.down().contains(server.getKey()) ? " down;" : ";"))
                    .collect(Collectors.joining("\n"));
            http.append("upstream u" + u + " { hash $http_x_user_id consistent;\n" + lines + " }\n");
            http.append("server { listen 127.0.0.1:" + proxy + "; server_name u" + u + ";");
            http.append(" location / { proxy_pass http://u" + u + "; } }\n");
        }
        return "daemon off; master_process off; pid nginx.pid; events {}\nhttp { access_log off;\n" + http + "}\n";
    }

    /** By hand, as HTTP clients refuse UTF-8 in a header. */
    private static String ask(int proxy, int upstream, String key) throws IOException {
        try (Socket socket = new Socket(InetAddress.getLoopbackAddress(), proxy)) {
            socket.setSoTimeout(10_000);
            String request = "GET / HTTP/1.0\r\nHost: u" + upstream + "\r\nX-User-Id: " + key + "\r\n\r\n";
            socket.getOutputStream().write(request.getBytes(UTF_8));
            String response = new String(socket.getInputStream().readAllBytes(), UTF_8);
            return response.substring(response.indexOf("\r\n\r\n") + 4);
        }
    }
}
