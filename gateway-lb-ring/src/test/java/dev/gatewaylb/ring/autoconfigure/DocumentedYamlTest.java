package dev.gatewaylb.ring.autoconfigure;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gatewaylb.ring.internal.route.RouteRegistry;
import dev.gatewaylb.testing.ConfigFiles;
import dev.gatewaylb.testing.Programs;
import dev.gatewaylb.testing.TestGateway;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.springframework.boot.env.YamlPropertySourceLoader;
import org.springframework.cloud.gateway.event.RefreshRoutesResultEvent;
import org.springframework.core.env.EnumerablePropertySource;
import org.springframework.core.io.ByteArrayResource;
import org.yaml.snakeyaml.Yaml;

/** Loads every file in config, and every YAML block in the README and the docs, into a running gateway. */
class DocumentedYamlTest {

    static final Pattern BLOCK = Pattern.compile("(?ms)^ *```ya?ml\\n(.*?)^ *```");

    /** What the library reads, and what says where its routes are. */
    static final Pattern OURS = Pattern.compile("(gateway\\.ring|spring\\.cloud\\.(gateway|discovery))\\..*");

    static final Pattern NAMES_RING =
            Pattern.compile("spring\\.cloud\\.gateway\\.server\\.\\w+\\.routes\\[\\d+]\\.filters\\[\\d+](\\.name)?");
    static final BlockingQueue<RefreshRoutesResultEvent> results = new LinkedBlockingQueue<>();

    @AutoClose
    static final TestGateway gateway = TestGateway.of("{}")
            .properties(
                    "RING_SECRETS=" + SettingsTest.SECRET,
                    "spring.data.redis.port=" + Programs.freePort(),
                    "spring.data.redis.host=127.0.0.1")
            .start();

    @BeforeAll
    static void listen() {
        gateway.context().addApplicationListener(event -> {
            if (event instanceof RefreshRoutesResultEvent result) {
                results.add(result);
            }
        });
    }

    static List<Arguments> documents() throws IOException {
        List<Arguments> documents = new ArrayList<>();
        try (Stream<Path> docs = Files.list(Path.of("../docs"))) {
            for (Path file : ConfigFiles.all()) {
                documents.add(Arguments.of(file.getFileName().toString(), Files.readString(file)));
            }
            for (Path page : Stream.concat(
                            Stream.of(Path.of("../README.md")),
                            docs.filter(Files::isRegularFile).sorted())
                    .toList()) {
                BLOCK.matcher(Files.readString(page))
                        .results()
                        .forEach(block ->
                                documents.add(Arguments.of(page.getFileName().toString(), block.group(1))));
            }
        }
        return documents;
    }

    @Test
    void theRecipeIsTheTestThatTheBuildRuns() throws IOException {
        String test = Files.readString(Path.of("src/test/java/com/example/shop/StickyCartTest.java"));
        assertThat(Files.readString(Path.of("../docs/testing.md")))
                .contains(test.substring(test.indexOf("@SpringBootTest")));
    }

    @ParameterizedTest(name = "{index} {0}")
    @MethodSource("documents")
    void itBindsAndItsRoutesLoad(String name, String yaml) throws IOException, InterruptedException {
        Map<String, String> ours = new TreeMap<>();
        long rings = 0;
        for (var source : new YamlPropertySourceLoader()
                .load(name, new ByteArrayResource(yaml.getBytes(StandardCharsets.UTF_8)))) {
            for (String property : ((EnumerablePropertySource<?>) source).getPropertyNames()) {
                String value = String.valueOf(source.getProperty(property));
                rings += NAMES_RING.matcher(property).matches() && value.matches("Ring(=.*)?") ? 1 : 0;
                // Both gateways take the same routes. The servlet one has its own tests.
                // A file that a document names is the reader's own.
                if (OURS.matcher(property).matches() && !property.contains(".ssl.")) {
                    // A claim needs Spring Security, and has its own tests too.
                    ours.put(
                            property.replace(".server.webmvc.", ".server.webflux."), value.replace("claim:", "query:"));
                }
            }
        }
        assertThat(rings > 0 || yaml.contains("default-filters"))
                .as("Ring stands in a whole route")
                .isEqualTo(yaml.matches("(?s).*(Ring=|name: Ring).*"));

        if (ours.keySet().stream().noneMatch(property -> property.contains(".routes["))) {
            // A refresh keeps a list whose key is merely gone.
            ours.put("spring.cloud.gateway.server.webflux.routes", "");
        }
        results.clear();
        gateway.refresh(new Yaml().dump(ours));

        assertThat(results.poll(60, TimeUnit.SECONDS).getThrowable()).isNull();
        assertThat(new LiveSettings(gateway.context().getEnvironment()).get().enabled())
                .isEqualTo(!"false".equals(ours.get("gateway.ring.enabled")));
        assertThat((long) gateway.bean(RouteRegistry.class).routes().size()).isGreaterThanOrEqualTo(rings);
        assertThat(gateway.diagnoses()).isEmpty();
    }
}
