package dev.gatewaylb.testing;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Clock;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.BeanWrapperImpl;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.boot.context.annotation.ImportCandidates;
import org.springframework.cloud.client.ServiceInstance;
import org.springframework.cloud.client.discovery.event.HeartbeatEvent;
import org.springframework.cloud.context.refresh.ContextRefresher;
import org.springframework.context.ApplicationContextInitializer;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.support.GenericApplicationContext;
import org.springframework.core.Ordered;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpMethod;
import org.springframework.http.HttpStatusCode;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.WebFilter;
import org.springframework.web.server.WebFilterChain;
import reactor.core.publisher.Mono;

/**
 * A real application on a loopback port, made of a YAML file and whatever is on the test's class path. One that is made
 * from a file in {@code config} fails the test as it closes if it ever had a {@link Diagnosis}.
 */
public final class TestGateway extends Client implements AutoCloseable {

    /** For routes under this key, indented by two. */
    public static final String ROUTES = "spring.cloud.gateway.server.webflux.routes:\n";

    private static final String SECURITY = ImportCandidates.load(AutoConfiguration.class, null).getCandidates().stream()
            .filter(name -> name.contains(".security."))
            .collect(Collectors.joining(","));

    @EnableAutoConfiguration
    static final class Application {}

    /** By default, closing one application stops the event loops of every other in the JVM. */
    private static final class OwnEventLoops implements BeanPostProcessor {
        @Override
        public Object postProcessBeforeInitialization(Object bean, String name) {
            if (bean.getClass().getSimpleName().equals("ReactorResourceFactory")) {
                new BeanWrapperImpl(bean)
                        .setPropertyValues(Map.of("useGlobalResources", false, "shutdownQuietPeriod", Duration.ZERO));
            }
            return bean;
        }
    }

    /**
     * Reactor Netty 1.2 stops reading a connection once a request that had to queue is answered on the spot. Spring's own
     * answers, such as a 404 or its health, meet that on a busy machine, so they end their connection. Routes with Ring get no such help.
     */
    private static final class CloseAfterOwnAnswer implements WebFilter, Ordered {
        @Override
        public Mono<Void> filter(ServerWebExchange exchange, WebFilterChain chain) {
            exchange.getResponse().beforeCommit(() -> {
                HttpStatusCode status = exchange.getResponse().getStatusCode();
                boolean hasRing = exchange.getAttributes().keySet().stream()
                        .anyMatch(name -> name.startsWith("dev.gatewaylb.ring"));
                boolean health = exchange.getRequest().getPath().value().startsWith("/actuator/health");
                if (!hasRing
                        && (health || (status != null && status.value() >= 300))
                        && HttpMethod.GET.equals(exchange.getRequest().getMethod())) {
                    exchange.getResponse().getHeaders().set(HttpHeaders.CONNECTION, "close");
                }
                return Mono.empty();
            });
            return chain.filter(exchange);
        }

        @Override
        public int getOrder() {
            return HIGHEST_PRECEDENCE;
        }
    }

    /** What to start. */
    public static final class Builder {

        private final String yaml;
        private final List<Class<?>> sources = new ArrayList<>(List.of(Application.class));
        private final List<String> arguments = new ArrayList<>();
        private final List<Consumer<GenericApplicationContext>> beans = new ArrayList<>();
        private final TestRegistry registry = new TestRegistry();
        private final Set<String> expected = new HashSet<>();
        private boolean ownRegistry = true;
        private boolean secured;

        private Builder(String yaml) {
            this.yaml = yaml;
        }

        public Builder clock(Clock clock) {
            return bean("clock", Clock.class, clock);
        }

        public <T> Builder bean(String name, Class<T> type, T bean) {
            beans.add(context -> context.registerBean(name, type, () -> bean));
            return this;
        }

        /** Adds configuration classes. */
        public Builder sources(Class<?>... classes) {
            sources.addAll(List.of(classes));
            return this;
        }

        /** Adds {@code name=value} properties, which win over the YAML. */
        public Builder properties(String... properties) {
            Stream.of(properties).forEach(property -> arguments.add("--" + property));
            return this;
        }

        /** Lists a service's instances from the start. */
        public Builder service(String service, ServiceInstance... instances) {
            registry.list(service, List.of(instances));
            return this;
        }

        /** Turns off Spring's own metrics of each request, which slow tests that send tens of thousands. */
        public Builder unobserved() {
            return properties(
                    "management.observations.enable.all=false",
                    "spring.cloud.gateway.server.webflux.metrics.enabled=false",
                    "spring.cloud.gateway.server.webflux.observability.enabled=false");
        }

        /** Leaves discovery to what the YAML configures. */
        public Builder withoutTestRegistry() {
            ownRegistry = false;
            return this;
        }

        /** For a test that spoils a file from {@code config} on purpose, and so expects a diagnosis with this code. */
        public Builder expecting(String code) {
            expected.add(code);
            return this;
        }

        /** Lets Boot set up Spring Security, which would otherwise lock every gateway of a module that has it. */
        public Builder withSecurity() {
            secured = true;
            return this;
        }

        public TestGateway start() {
            if (ownRegistry) {
                bean("testRegistry", TestRegistry.class, registry);
            }
            beans.add(context -> context.getBeanFactory().addBeanPostProcessor(new OwnEventLoops()));
            bean("closeAfterOwnAnswer", WebFilter.class, new CloseAfterOwnAnswer());
            Path file = write(null, yaml);
            arguments.addAll(List.of(
                    "--spring.config.location=" + file.toUri(), "--server.address=127.0.0.1", "--server.port=0"));
            ApplicationContextInitializer<GenericApplicationContext> register =
                    context -> beans.forEach(bean -> bean.accept(context));
            ConfigurableApplicationContext context = new SpringApplicationBuilder(sources.toArray(Class<?>[]::new))
                    .initializers(register)
                    .registerShutdownHook(false)
                    .properties(
                            "spring.main.banner-mode=off",
                            "server.shutdown=immediate",
                            "spring.autoconfigure.exclude=" + (secured ? "" : SECURITY),
                            "logging.level.org.springframework=warn",
                            "logging.level.org.eclipse.jetty=warn",
                            // Wherever its starter is on the class path, it would look for a server.
                            "spring.cloud.nacos.discovery.enabled=false",
                            "spring.cloud.inetutils.default-hostname=localhost",
                            "spring.cloud.inetutils.ignored-interfaces=.*")
                    .run(arguments.toArray(String[]::new));
            TestGateway gateway = new TestGateway(context, registry, file);
            if (ConfigFiles.areSourceOf(yaml)) {
                gateway.forbidDiagnosesBut(expected);
            }
            return gateway;
        }
    }

    private final ConfigurableApplicationContext context;
    private final TestRegistry registry;
    private final Path file;
    private final Set<Diagnosis> unexpected = ConcurrentHashMap.newKeySet();
    private Predicate<Diagnosis> forbidden = diagnosis -> false;

    private TestGateway(ConfigurableApplicationContext context, TestRegistry registry, Path file) {
        super(context.getEnvironment().getRequiredProperty("local.server.port", Integer.class));
        this.context = context;
        this.registry = registry;
        this.file = file;
    }

    public static Builder of(String yaml) {
        return new Builder(yaml);
    }

    /** A route from {@code /NAME/**} to the service NAME, with these filters in YAML's flow style. */
    public static String route(String name, String... filters) {
        return "  - { id: %1$s, uri: 'lb://%1$s', predicates: ['Path=/%1$s/**'], filters: [%2$s] }\n"
                .formatted(name, String.join(", ", filters));
    }

    /** The long form of {@code Ring}, keyed on {@link #USER}, with more arguments such as {@code "sticky: none"}. */
    public static String ring(String... arguments) {
        return "{ name: Ring, args: { key: 'header:" + USER + "', " + String.join(", ", arguments) + " } }";
    }

    public ConfigurableApplicationContext context() {
        return context;
    }

    public <T> T bean(Class<T> type) {
        return context.getBean(type);
    }

    public TestRegistry registry() {
        return registry;
    }

    /** Those that stand now. */
    public List<Diagnosis> diagnoses() {
        return context.isActive() ? Diagnosis.in(context) : List.of();
    }

    private void forbidDiagnosesBut(Set<String> codes) {
        forbidden = diagnosis -> !codes.contains(diagnosis.code());
        context.getBeanProvider(TestClock.class).ifUnique(clock -> clock.beforeAdvance(this::noteDiagnoses));
    }

    /** Called before each thing that can end one. */
    private void noteDiagnoses() {
        diagnoses().stream().filter(forbidden).forEach(unexpected::add);
    }

    /** Publishes a discovery event. */
    public void heartbeat() {
        context.publishEvent(new HeartbeatEvent(this, 0));
    }

    /** Changes the list of a service that a {@code Ring} names, and returns once the gateway has taken it. */
    public void serve(String service, ServiceInstance... instances) {
        registry.list(service, List.of(instances));
        awaitRead(service);
    }

    /** Returns once the gateway has read the service anew, and acted on the answer. */
    public void awaitRead(String service) {
        // A read begins after the one before it is applied. The first may be one that was under way already.
        for (int i = 0; i < 3; i++) {
            int reads = registry.reads(service);
            heartbeat();
            await().atMost(Duration.ofSeconds(60))
                    .pollInterval(Duration.ofMillis(2))
                    .until(() -> registry.reads(service) > reads);
        }
    }

    /** Replaces the YAML and refreshes the context, as {@code /actuator/refresh} does. */
    public void refresh(String yaml) {
        noteDiagnoses();
        write(file, yaml);
        bean(ContextRefresher.class).refresh();
    }

    private static Path write(@Nullable Path existing, String yaml) {
        try {
            Path file = existing != null ? existing : Files.createTempFile("gateway", ".yml");
            file.toFile().deleteOnExit();
            return Files.writeString(file, yaml);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public void close() {
        noteDiagnoses();
        context.close();
        assertThat(unexpected)
                .as("Warnings of a file in config, which must be sound")
                .isEmpty();
    }
}
