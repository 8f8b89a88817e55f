package dev.gatewaylb.ring.autoconfigure;

import dev.gatewaylb.ring.gateway.RingGatewayFilterFactory;
import dev.gatewaylb.ring.internal.cluster.ServiceSettings;
import dev.gatewaylb.ring.internal.config.RingProperties;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.aot.hint.ExecutableMode;
import org.springframework.aot.hint.MemberCategory;
import org.springframework.aot.hint.RuntimeHints;
import org.springframework.aot.hint.RuntimeHintsRegistrar;
import org.springframework.aot.hint.TypeReference;
import org.springframework.boot.context.properties.bind.BindableRuntimeHintsRegistrar;
import org.springframework.http.HttpHeaders;

/** What the library reaches by name or by reflection. The endpoint has hints of its own, as it needs Actuator. */
final class RingRuntimeHints implements RuntimeHintsRegistrar {

    @Override
    public void registerHints(RuntimeHints hints, @Nullable ClassLoader loader) {
        hints.resources().registerPattern("dev/gatewaylb/ring/internal/store/redis/*.lua");
        BindableRuntimeHintsRegistrar.forTypes(
                        RingProperties.class,
                        RingProperties.Overrides.class,
                        RingProperties.Clients.class,
                        ServiceSettings.class)
                .registerHints(hints);
        hints.reflection()
                .registerType(RingGatewayFilterFactory.Config.class, MemberCategory.INVOKE_DECLARED_CONSTRUCTORS);
        // Its get has another signature in each Spring line.
        hints.reflection().registerType(HttpHeaders.class, MemberCategory.INVOKE_PUBLIC_METHODS);
        hints.reflection().registerTypeIfPresent(loader, "org.springframework.security.oauth2.core.ClaimAccessor");
        Stream.of(
                        "org.springframework.boot.actuate.health.ContributorRegistry",
                        "org.springframework.boot.health.registry.HealthContributorRegistry",
                        "org.springframework.boot.health.registry.ReactiveHealthContributorRegistry")
                .forEach(registry -> hints.reflection()
                        .registerTypeIfPresent(
                                loader,
                                registry,
                                type -> type.withMethod(
                                        RedisHealth.UNREGISTER,
                                        List.of(TypeReference.of(String.class)),
                                        ExecutableMode.INVOKE)));
    }
}
