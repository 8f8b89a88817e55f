package dev.gatewaylb.registries;

import dev.gatewaylb.testing.Programs;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.cloud.netflix.eureka.server.EnableEurekaServer;

/** A standalone Eureka server, in a JVM of its own because Eureka keeps static state. */
final class Eureka implements Registry {

    @EnableEurekaServer
    @EnableAutoConfiguration
    public static class Application {

        public static void main(String[] args) {
            SpringApplication.run(Application.class, args);
        }
    }

    private final int port = Programs.freePort();
    private final String url = "http://127.0.0.1:" + port + "/eureka/";
    private final Api apps = new Api(url + "apps");
    private final Server server;

    Eureka(Path directory) throws IOException {
        server = new Server(
                directory,
                List.of(
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        "-XX:TieredStopAtLevel=1",
                        "-XX:+UseSerialGC",
                        "-Djdk.net.hosts.file=" + System.getProperty("jdk.net.hosts.file"),
                        "-Djava.io.tmpdir=" + directory,
                        "-cp",
                        System.getProperty("java.class.path"),
                        Application.class.getName(),
                        "--spring.config.location=classpath:common.yml,classpath:eureka-server.yml",
                        "--server.port=" + port,
                        // Its only peer is itself. The default is whatever listens on port 8761.
                        "--eureka.client.service-url.defaultZone=" + url,
                        "--eureka.server.my-url=" + url));
        server.awaitReady(() -> apps.send("GET", "").contains("applications"));
    }

    String origin() {
        return "http://127.0.0.1:" + port;
    }

    @Override
    public List<String> gatewayProperties() {
        return List.of(
                "eureka.client.enabled=true",
                // The server brings Jersey, which a gateway would not have.
                "eureka.client.jersey.enabled=false",
                "eureka.client.service-url.defaultZone=${test.eureka:" + origin() + "}/eureka/",
                "eureka.client.registry-fetch-interval-seconds=1");
    }

    @Override
    public void register(Instance instance, Map<String, String> metadata) throws Exception {
        Map<String, String> dataCenter =
                Map.of("@class", "com.netflix.appinfo.InstanceInfo$DefaultDataCenterInfo", "name", "MyOwn");
        Map<String, Object> info = Map.of(
                "instanceId", instance.name(),
                "app", instance.service(),
                "vipAddress", instance.service(),
                "hostName", instance.host(),
                "ipAddr", instance.host(),
                "port", Map.of("$", instance.port(), "@enabled", "true"),
                "status", "UP",
                "metadata", metadata,
                "leaseInfo", Map.of("durationInSecs", 3600),
                "dataCenterInfo", dataCenter);
        apps.send("POST", "/" + instance.service(), Map.of("instance", info));
    }

    @Override
    public void setStatus(Instance instance, Status status) throws Exception {
        apps.send("PUT", path(instance) + "/status?value=" + (status == Status.UNHEALTHY ? "DOWN" : status.name()));
    }

    @Override
    public void deregister(Instance instance) throws Exception {
        apps.send("DELETE", path(instance));
    }

    @Override
    public void kill() {
        server.kill();
    }

    private static String path(Instance instance) {
        return "/" + instance.service() + "/" + instance.name();
    }
}
