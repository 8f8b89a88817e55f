package dev.gatewaylb.ring.autoconfigure;

import static dev.gatewaylb.testing.Client.USER;
import static dev.gatewaylb.testing.TestGateway.ROUTES;
import static dev.gatewaylb.testing.TestGateway.ring;
import static dev.gatewaylb.testing.TestGateway.route;
import static org.assertj.core.api.Assertions.assertThat;

import com.github.tomakehurst.wiremock.http.HttpHeader;
import dev.gatewaylb.testing.Backend;
import dev.gatewaylb.testing.Programs;
import dev.gatewaylb.testing.RedisServer;
import dev.gatewaylb.testing.TestGateway;
import dev.gatewaylb.testing.TestRegistry;
import io.micrometer.core.instrument.MeterRegistry;
import java.io.IOException;
import java.net.URL;
import java.net.http.HttpResponse;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Enumeration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.springframework.cloud.loadbalancer.support.LoadBalancerClientFactory;
import org.springframework.context.ApplicationContext;
import org.springframework.http.server.reactive.HttpHandler;
import org.springframework.util.ClassUtils;

/** An application that does not use the library is the same with it as without it. */
class UnusedLibraryTest {

    /** Spring finds the library only through the lists in {@code META-INF}, so hiding them takes it away. */
    private static final class WithoutLibrary extends ClassLoader {

        WithoutLibrary(ClassLoader parent) {
            super(parent);
        }

        @Override
        public Enumeration<URL> getResources(String name) throws IOException {
            String library = LiveSettings.class
                    .getProtectionDomain()
                    .getCodeSource()
                    .getLocation()
                    .getPath();
            return Collections.enumeration(Collections.list(super.getResources(name)).stream()
                    .filter(url -> !url.getPath().contains(library))
                    .toList());
        }
    }

    /** What can be seen of an application. Beans are by name, with the class that the application knows them as. */
    private record Seen(Map<String, Class<?>> beans, List<String> answers, List<String> meters) {}

    @AutoClose
    static final Backend a = new Backend("A");

    @AutoClose
    static final Backend b = new Backend("B");

    @AutoClose
    static final RedisServer redis = RedisServer.start();

    static final Seen withoutLibrary = withoutLibrary();

    private static Seen withoutLibrary() {
        Thread thread = Thread.currentThread();
        ClassLoader whole = thread.getContextClassLoader();
        thread.setContextClassLoader(new WithoutLibrary(whole));
        try {
            return see(route("shop"));
        } finally {
            thread.setContextClassLoader(whole);
        }
    }

    @Test
    void withNoRingRoute() {
        assertUnchanged(see(route("shop")));
    }

    @Test
    void switchedOff() {
        assertUnchanged(see(route("shop", ring("sticky: redis")), "gateway.ring.enabled=false"));
    }

    private static void assertUnchanged(Seen seen) {
        assertThat(withoutLibrary.beans().values()).noneMatch(UnusedLibraryTest::isOurs);
        assertThat(withoutLibrary.answers()).anyMatch(answer -> answer.contains("\"redis\":{\"status\":\"UP\"}"));

        assertThat(seen.beans()).containsAllEntriesOf(withoutLibrary.beans());
        Map<String, Class<?>> added = new TreeMap<>(seen.beans());
        added.keySet().removeAll(withoutLibrary.beans().keySet());
        assertThat(added).isNotEmpty().allSatisfy((name, type) -> {
            assertThat(isOurs(type) || name.contains("dev.gatewaylb.ring."))
                    .as(name)
                    .isTrue();
            // Spring Cloud Stream would bind such a bean to a broker.
            assertThat(List.of(Supplier.class, Function.class, Consumer.class))
                    .as(name)
                    .noneMatch(function -> function.isAssignableFrom(type));
        });
        assertThat(seen.answers()).isEqualTo(withoutLibrary.answers());
        assertThat(seen.meters()).isEqualTo(withoutLibrary.meters());
    }

    private static boolean isOurs(Class<?> type) {
        return type.getName().startsWith("dev.gatewaylb.ring.");
    }

    private static Seen see(String shop, String... properties) {
        try (TestGateway gateway = TestGateway.of(ROUTES + shop + route("empty") + route("dead"))
                .properties(redis.properties())
                .properties("management.endpoint.health.show-components=always")
                .properties(properties)
                .service("shop", a.instance(), b.instance())
                .service("dead", TestRegistry.instance(Programs.freePort()))
                .start()) {
            List<String> answers = new ArrayList<>();
            // Sorted, because round robin starts anywhere.
            Stream.generate(() -> describe(gateway.get("/shop/", USER, "alice")))
                    .limit(4)
                    .sorted()
                    .forEach(answers::add);
            answers.add(a.wireMock().getAllServeEvents().get(0).getRequest().getHeaders().all().stream()
                    .map(HttpHeader::key)
                    .sorted()
                    .toList()
                    .toString());
            Stream.of("/empty/", "/dead/", "/unknown", "/actuator", "/actuator/health", "/actuator/ring")
                    .map(path -> describe(gateway.get(path)).replace(":" + gateway.port(), ""))
                    .forEach(answers::add);
            return new Seen(beans(gateway.context()), answers, meters(gateway));
        }
    }

    private static String describe(HttpResponse<String> response) {
        Map<String, List<String>> headers = new TreeMap<>(response.headers().map());
        headers.keySet().removeAll(Set.of("date", "content-length", "matched-stub-id"));
        String body = response.body().replaceAll("\"(timestamp|requestId)\":\"[^\"]*\"", "");
        return response.statusCode() + " " + headers + " " + body;
    }

    private static Map<String, Class<?>> beans(ApplicationContext context) {
        Map<String, Class<?>> beans = new TreeMap<>();
        for (String name : context.getBeanDefinitionNames()) {
            Class<?> type = ClassUtils.getUserClass(context.getBean(name));
            // A lambda has no name to compare, and the library's factory of contexts extends Spring's.
            beans.put(name, type.isSynthetic() ? type.getNestHost() : type);
        }
        beans.replaceAll((name, type) ->
                LoadBalancerClientFactory.class.isAssignableFrom(type) ? LoadBalancerClientFactory.class : type);
        // A client's Ring-Version is removed on every route, by a decorator around Spring's handler.
        beans.replaceAll((name, type) -> context.getBean(name) instanceof HttpHandler ? HttpHandler.class : type);
        return beans;
    }

    /** Others, such as those of garbage collection, come with time. */
    private static List<String> meters(TestGateway gateway) {
        return gateway.bean(MeterRegistry.class).getMeters().stream()
                .map(meter -> meter.getId().getName())
                .filter(name -> name.contains("gateway") || name.contains("loadbalancer"))
                .distinct()
                .sorted()
                .toList();
    }
}
