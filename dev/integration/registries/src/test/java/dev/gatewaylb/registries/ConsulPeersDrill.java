package dev.gatewaylb.registries;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;

class ConsulPeersDrill extends RegisteredPeersDrill {

    @Override
    protected List<String> discovery(Path directory) throws IOException {
        registry = new Consul(directory);
        return properties(
                "spring.cloud.consul.discovery.hostname=127.0.0.1",
                "spring.cloud.consul.discovery.health-check-interval=1s",
                "spring.cloud.consul.discovery.instance-id=gateway-${random.uuid}");
    }

    @Override
    int listed() throws Exception {
        return count(
                new Api(((Consul) registry).origin()).send("GET", "/v1/health/service/gateway?passing"), "\"Checks\"");
    }
}
