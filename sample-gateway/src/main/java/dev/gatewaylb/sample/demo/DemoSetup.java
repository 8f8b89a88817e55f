package dev.gatewaylb.sample.demo;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.security.SecureRandom;
import java.util.Base64;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.springframework.context.ApplicationContextInitializer;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.core.env.ConfigurableEnvironment;
import org.springframework.core.env.MapPropertySource;

/** Gives each run of the demo a secret of its own, and two free ports on which its gateways meet. */
public final class DemoSetup implements ApplicationContextInitializer<ConfigurableApplicationContext> {

    static final String SOURCE = "demo";

    @Override
    public void initialize(ConfigurableApplicationContext context) {
        if (context.getEnvironment().matchesProfiles("demo")) {
            byte[] secret = new byte[32];
            new SecureRandom().nextBytes(secret);
            try (ServerSocket first = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
                    ServerSocket second = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
                Map<String, Object> properties = new ConcurrentHashMap<>(Map.of(
                        "demo.secret", Base64.getEncoder().encodeToString(secret),
                        "demo.first-port", first.getLocalPort(),
                        "demo.second-port", second.getLocalPort()));
                context.getEnvironment().getPropertySources().addFirst(new MapPropertySource(SOURCE, properties));
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }
    }

    /** The properties that both gateways read, at their start and at each refresh. */
    static MapPropertySource propertiesOf(ConfigurableEnvironment environment) {
        return (MapPropertySource)
                requireNonNull(environment.getPropertySources().get(SOURCE));
    }
}
