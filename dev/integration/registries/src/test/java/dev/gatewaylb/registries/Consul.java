package dev.gatewaylb.registries;

import static dev.gatewaylb.testing.Programs.freePort;

import dev.gatewaylb.testing.Programs;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/** A single Consul server. Each instance has a TTL check, which the test passes or fails. */
final class Consul implements Registry {

    private final int port = freePort();
    private final Api agent = new Api("http://127.0.0.1:" + port + "/v1/agent");
    private final Server server;

    Consul(Path directory) throws IOException {
        Path consul = Programs.require("consul", "micromamba install -c conda-forge consul");
        String configuration = """
                node_name = "test"
                bind_addr = "127.0.0.1"
                client_addr = "127.0.0.1"
                disable_update_check = true
                connect { enabled = false }
                ports { http = %d, server = %d, serf_lan = %d, serf_wan = -1, dns = -1, grpc = -1 }
                """.formatted(port, freePort(), freePort());
        server = new Server(directory, List.of(consul.toString(), "agent", "-dev", "-hcl", configuration));
        Api health = new Api("http://127.0.0.1:" + port + "/v1/health");
        server.awaitReady(() -> health.send("GET", "/service/consul").contains("passing"));
    }

    String origin() {
        return "http://127.0.0.1:" + port;
    }

    @Override
    public List<String> gatewayProperties() {
        return List.of(
                "spring.cloud.consul.enabled=true",
                "spring.cloud.consul.host=127.0.0.1",
                "spring.cloud.consul.port=" + port);
    }

    @Override
    public void register(Instance instance, Map<String, String> metadata) throws Exception {
        agent.send(
                "PUT",
                "/service/register",
                Map.of(
                        "ID", instance.name(),
                        "Name", instance.service(),
                        "Address", instance.host(),
                        "Port", instance.port(),
                        "Meta", metadata,
                        "Check", Map.of("TTL", "1h", "Status", "passing")));
    }

    @Override
    public void setStatus(Instance instance, Status status) throws Exception {
        setCheck(instance, status == Status.UNHEALTHY ? "fail" : "pass");
        agent.send("PUT", "/service/maintenance/" + instance.name() + "?enable=" + (status == Status.OUT_OF_SERVICE));
    }

    void setNodeMaintenance(boolean on) throws Exception {
        agent.send("PUT", "/maintenance?enable=" + on);
    }

    /** The result is pass, warn or fail. */
    void setCheck(Instance instance, String result) throws Exception {
        agent.send("PUT", "/check/" + result + "/service:" + instance.name());
    }

    @Override
    public void deregister(Instance instance) throws Exception {
        agent.send("PUT", "/service/deregister/" + instance.name());
    }

    @Override
    public void kill() {
        server.kill();
    }
}
