package dev.gatewaylb.ring.autoconfigure;

import dev.gatewaylb.ring.internal.Printable;
import dev.gatewaylb.ring.internal.route.Setting;
import java.lang.reflect.RecordComponent;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.springframework.boot.context.properties.bind.BindException;
import org.springframework.boot.context.properties.bind.BindHandler;
import org.springframework.boot.context.properties.bind.Bindable;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.context.properties.bind.PropertySourcesPlaceholdersResolver;
import org.springframework.boot.context.properties.bind.UnboundConfigurationPropertiesException;
import org.springframework.boot.context.properties.bind.handler.NoUnboundElementsBindHandler;
import org.springframework.boot.context.properties.source.ConfigurationPropertySource;
import org.springframework.boot.context.properties.source.ConfigurationPropertySources;
import org.springframework.core.env.Environment;
import org.springframework.core.env.SystemEnvironmentPropertySource;

/** Takes the {@code gateway.ring} properties from the environment, and refuses names that it does not know. */
final class PropertyBinder {

    private PropertyBinder() {}

    static RingProperties bind(Environment environment) {
        Binder binder = Binder.get(environment);
        RingProperties properties = binder.bindOrCreate(RingProperties.PREFIX, RingProperties.class);
        refuseUnknown(binder);
        return properties;
    }

    /** Each argument whole from the first source that has it. Boot would merge a profile's list of keys with the base's. */
    static Map<String, String> defaults(Environment environment) {
        Map<String, String> defaults = new HashMap<>();
        for (ConfigurationPropertySource source : ConfigurationPropertySources.get(environment)) {
            Set<String> given =
                    defaults.keySet().stream().map(PropertyBinder::argument).collect(Collectors.toSet());
            new Binder(List.of(source), new PropertySourcesPlaceholdersResolver(environment))
                    .bind(RingProperties.PREFIX + ".defaults", Bindable.mapOf(String.class, String.class))
                    .ifBound(own -> own.forEach((name, value) -> {
                        if (!given.contains(argument(name))) {
                            defaults.put(name, value);
                        }
                    }));
        }
        return defaults;
    }

    private static String argument(String name) {
        return Setting.loose(name.split("[.\\[]", 2)[0]);
    }

    /** Boot's own report would print the values, and a misspelt name may hold a secret. */
    private static void refuseUnknown(Binder binder) {
        try {
            // Not environment variables: Kubernetes makes up GATEWAY_RING_PORT and more for a service of that name.
            BindHandler strict = new NoUnboundElementsBindHandler(
                    BindHandler.DEFAULT,
                    source -> !(source.getUnderlyingSource() instanceof SystemEnvironmentPropertySource));
            binder.bindOrCreate(RingProperties.PREFIX, Bindable.of(RingProperties.class), strict);
        } catch (BindException e) {
            if (!(e.getCause() instanceof UnboundConfigurationPropertiesException unbound)) {
                throw e;
            }
            throw new IllegalArgumentException(unbound.getUnboundProperties().stream()
                    .map(property -> property.getName().toString())
                    .map(name -> Printable.of(name) + " is unknown; the properties there are " + namesBeside(name))
                    .collect(Collectors.joining(". ")));
        }
    }

    private static String namesBeside(String unknown) {
        Class<?> parent = RingProperties.class;
        if (unknown.contains(".ejection.")) {
            parent = RingProperties.Ejecting.class;
        } else if (unknown.startsWith(RingProperties.PREFIX + ".services")) {
            parent = RingProperties.OneService.class;
        } else if (unknown.startsWith(RingProperties.PREFIX + ".cookie.")) {
            parent = RingProperties.Cookie.class;
        } else if (unknown.startsWith(RingProperties.PREFIX + ".redis.")) {
            parent = RingProperties.Redis.class;
        }
        return Stream.of(parent.getRecordComponents())
                .map(RecordComponent::getName)
                .map(name -> name.replaceAll("([A-Z])", "-$1").toLowerCase(Locale.ROOT))
                .collect(Collectors.joining(", "));
    }
}
