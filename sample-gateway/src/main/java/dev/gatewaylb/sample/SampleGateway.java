package dev.gatewaylb.sample;

import dev.gatewaylb.sample.demo.DemoSetup;
import java.util.Map;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.context.ConfigurableApplicationContext;

/** A gateway whose routes and instances all come from the YAML that it is given. */
@SpringBootApplication(proxyBeanMethods = false)
public class SampleGateway {

    public static void main(String[] args) {
        start(args);
    }

    static ConfigurableApplicationContext start(String... args) {
        SpringApplication application = new SpringApplication(SampleGateway.class);
        // Set here, as spring.config.location would hide a bundled application.yml. Boot's check would connect to a
        // Redis that no route uses, and take a gateway out of service that routes well without it.
        application.setDefaultProperties(
                Map.of("management.health.redis.enabled", false, "spring.data.redis.repositories.enabled", false));
        application.addInitializers(new DemoSetup());
        return application.run(args);
    }
}
