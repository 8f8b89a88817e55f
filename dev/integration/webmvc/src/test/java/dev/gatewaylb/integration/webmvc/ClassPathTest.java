package dev.gatewaylb.integration.webmvc;

import static dev.gatewaylb.integration.webmvc.Fleet.USERS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.gatewaylb.testing.Backend;
import dev.gatewaylb.testing.Client;
import dev.gatewaylb.testing.Programs;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.cloud.client.loadbalancer.LoadBalanced;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.web.client.RestClient;

/** The files in {@code config}, each in a JVM that has only the libraries that its application would. */
@ExtendWith(Fleet.class)
class ClassPathTest {

    private static final String EXTRAS =
            "webflux|redis|lettuce|netty|feign|resilience4j|spring-retry|spring-data|wiremock|security";
    private static final String WEB_SERVER = "cloud-(starter-)?gateway|webmvc|servlet|tomcat";

    @TempDir
    Path directory;

    @EnableAutoConfiguration
    static class Gateway {
        public static void main(String[] arguments) {
            SpringApplication.run(Gateway.class, arguments);
        }
    }

    @EnableAutoConfiguration
    static class Service {
        @Bean
        @LoadBalanced
        RestClient.Builder restClient() {
            return RestClient.builder();
        }

        public static void main(String[] arguments) {
            try (ConfigurableApplicationContext context = SpringApplication.run(Service.class, arguments)) {
                RestClient client = context.getBean(RestClient.Builder.class).build();
                for (String user : context.getEnvironment().getRequiredProperty("users", String[].class)) {
                    String backend = client.get()
                            .uri("http://cart")
                            .header("X-User-Id", user)
                            .retrieve()
                            .body(String.class);
                    System.out.println(user + " is on " + backend);
                }
            }
        }
    }

    @Test
    void aServiceWithNoGatewayAgreesWithAGatewayWithNoWebFlux() throws Exception {
        Client client = new Client(Programs.freePort());
        Process gateway = start(Gateway.class, "webmvc.yml", EXTRAS, "--server.port=" + client.port());
        Process service = null;
        try {
            service = start(
                    Service.class, "clients.yml", EXTRAS + '|' + WEB_SERVER, "--users=" + String.join(",", USERS));
            await().atMost(Duration.ofMinutes(2))
                    .until(() -> !gateway.isAlive() || output(Gateway.class).contains("Started "));
            assertThat(output(Gateway.class)).contains("Started ");
            Map<String, String> owners = client.backendsOf("/cart/", USERS);

            assertThat(owners.values()).isSubsetOf("A", "B", "C");
            owners.forEach((room, owner) ->
                    assertThat(Client.answer(client.get("/rooms/" + room))).isEqualTo(owner));
            assertThat(service.waitFor(2, TimeUnit.MINUTES)).isTrue();
            assertThat(output(Service.class))
                    .contains(USERS.stream()
                            .map(user -> user + " is on " + owners.get(user))
                            .toList());
        } finally {
            Stream.of(gateway, service).filter(process -> process != null).forEach(Process::destroyForcibly);
        }
    }

    private Process start(Class<?> main, String config, String without, String argument) throws IOException {
        String yaml = Files.readString(Path.of("../../../config", config));
        for (Backend backend : Fleet.ALL) {
            yaml = yaml.replace("127.0.0.1:" + (9001 + Fleet.ALL.indexOf(backend)), backend.address());
        }
        Pattern absent = Pattern.compile(without);
        String classPath = Stream.of(System.getProperty("java.class.path").split(File.pathSeparator, -1))
                .filter(entry -> !absent.matcher(new File(entry).getName()).find())
                .collect(Collectors.joining(File.pathSeparator));
        List<String> command = List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-XX:TieredStopAtLevel=1",
                "-XX:+UseSerialGC",
                "-cp",
                classPath,
                main.getName(),
                "--spring.config.location="
                        + Files.writeString(directory.resolve(config), yaml).toUri(),
                "--spring.cloud.inetutils.ignored-interfaces=.*",
                "--server.address=127.0.0.1",
                argument);
        return new ProcessBuilder(command)
                .redirectErrorStream(true)
                .redirectOutput(log(main).toFile())
                .start();
    }

    private Path log(Class<?> main) {
        return directory.resolve(main.getSimpleName() + ".log");
    }

    private String output(Class<?> main) throws IOException {
        return Files.readString(log(main));
    }
}
