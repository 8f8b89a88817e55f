package dev.gatewaylb.registries;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;

class EurekaPeersDrill extends RegisteredPeersDrill {

    @Override
    protected List<String> discovery(Path directory) throws IOException {
        registry = new Eureka(directory);
        return properties(
                "eureka.client.register-with-eureka=true",
                "eureka.instance.hostname=127.0.0.1",
                "eureka.instance.instance-id=${random.uuid}");
    }

    @Override
    int listed() throws Exception {
        return count(
                new Api(((Eureka) registry).origin()).send("GET", "/eureka/apps"), "<status>UP<|\"status\":\"UP\"");
    }
}
