package dev.gatewaylb.ring.autoconfigure;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.gatewaylb.ring.internal.Printable;
import dev.gatewaylb.ring.internal.affinity.CookieSeal;
import dev.gatewaylb.ring.internal.cluster.ServiceSettings;
import dev.gatewaylb.ring.internal.config.CookieSettings;
import dev.gatewaylb.ring.internal.config.PropertyValues;
import dev.gatewaylb.ring.internal.config.RingProperties;
import dev.gatewaylb.ring.internal.config.Secrets;
import dev.gatewaylb.ring.internal.config.Setting;
import dev.gatewaylb.ring.internal.route.ArgumentNames;
import dev.gatewaylb.ring.internal.route.Matches;
import dev.gatewaylb.ring.internal.route.RingSettings;
import dev.gatewaylb.ring.internal.route.RouteConfig;
import dev.gatewaylb.ring.internal.stack.client.ClientArguments;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.StreamSupport;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.BeanInstantiationException;
import org.springframework.boot.context.properties.bind.BindContext;
import org.springframework.boot.context.properties.bind.BindException;
import org.springframework.boot.context.properties.bind.BindHandler;
import org.springframework.boot.context.properties.bind.Bindable;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.context.properties.bind.PropertySourcesPlaceholdersResolver;
import org.springframework.boot.context.properties.bind.UnboundConfigurationPropertiesException;
import org.springframework.boot.context.properties.bind.handler.NoUnboundElementsBindHandler;
import org.springframework.boot.context.properties.source.ConfigurationProperty;
import org.springframework.boot.context.properties.source.ConfigurationPropertyName;
import org.springframework.boot.context.properties.source.ConfigurationPropertyName.Form;
import org.springframework.boot.context.properties.source.ConfigurationPropertySource;
import org.springframework.boot.context.properties.source.ConfigurationPropertySources;
import org.springframework.boot.context.properties.source.ConfigurationPropertyState;
import org.springframework.core.env.Environment;
import org.springframework.core.env.SystemEnvironmentPropertySource;

/** One reading of the {@code gateway.ring} properties. Boot's binder fills the records; this adds what it cannot say. */
final class PropertyBinder implements BindHandler {

    private static final ConfigurationPropertyName RING = ConfigurationPropertyName.of(RingProperties.PREFIX);
    private static final ConfigurationPropertyName SERVICES = RING.append("services");

    private static final String SHARES = "a share for each version, such as { v1: 90, v2: 10 }";

    private static final String MATCH = "the requests for each version, such as { v2: \"header:X-User-Id=ann,bob\" }";

    /** Every name that the binder has asked for, in order. */
    private final Map<ConfigurationPropertyName, Bindable<?>> known = new LinkedHashMap<>();

    /** The values that were written under these very names, and not inherited. */
    private final Map<ConfigurationPropertyName, Object> given = new HashMap<>();

    /** The rules under the {@code split.match} that is being bound, by version. */
    private final Map<String, List<String>> rules = new TreeMap<>();

    private final Environment environment;

    /** Records share the prefix, so a name is unknown only if the last one leaves it over. */
    private boolean lastRecord;

    private boolean inheriting;

    private PropertyBinder(Environment environment) {
        this.environment = environment;
    }

    /** @throws IllegalArgumentException naming the property, its value and what would be right */
    static RingSettings read(Environment environment) {
        PropertyBinder binder = new PropertyBinder(environment);
        try {
            return binder.bind();
        } catch (BindException e) {
            Throwable cause =
                    e.getCause() instanceof BeanInstantiationException refusal ? refusal.getCause() : e.getCause();
            if (cause instanceof UnboundConfigurationPropertiesException unbound) {
                // Boot's own report would print the values, and a misspelt name may hold a secret.
                throw new IllegalArgumentException(unbound.getUnboundProperties().stream()
                        .map(property -> binder.unknown(property.getName()))
                        .collect(Collectors.joining(". ")));
            }
            throw cause instanceof IllegalArgumentException ours ? ours : e;
        }
    }

    private RingSettings bind() {
        List<ConfigurationPropertySource> sources = new ArrayList<>();
        ConfigurationPropertySources.get(environment).forEach(sources::add);
        sources.forEach(Secrets::refuseMisplaced);
        RouteConfig defaults = RouteConfig.DEFAULT.with(defaults(sources), RING + ".defaults.");
        Binder binder = new Binder(sources, new PropertySourcesPlaceholdersResolver(environment));
        // Not environment variables: Kubernetes makes up GATEWAY_RING_PORT and more for a service of that name.
        BindHandler strict = new NoUnboundElementsBindHandler(
                this,
                source -> lastRecord && !(source.getUnderlyingSource() instanceof SystemEnvironmentPropertySource));

        RingProperties properties = binder.bindOrCreate(RING, Bindable.of(RingProperties.class), strict);
        ServiceSettings everyService = binder.bindOrCreate(RING, Bindable.of(ServiceSettings.class), strict);
        check(RING, everyService);
        // First as written: beside inherited values, Boot would pass over a mistake such as "ejection: off".
        binder.bindOrCreate(RING, Bindable.of(RingProperties.Overrides.class), strict);
        lastRecord = true;
        Map<String, Map<String, String>> clients = new HashMap<>();
        binder.bindOrCreate(RING, Bindable.of(RingProperties.Clients.class), strict)
                .services()
                .forEach((id, own) -> {
                    // Boot 4 binds a record for an id with nothing under it.
                    if (!own.arguments().isEmpty()) {
                        clients.put(id, ClientArguments.check(own.arguments(), defaults, SERVICES + "." + id + '.'));
                    }
                });

        List<byte[]> keys = Secrets.decode(properties.secrets());
        if (keys.isEmpty()
                && (properties.peers().port() != null
                        || !properties.peers().addresses().isEmpty())) {
            throw new IllegalArgumentException(
                    "gateway.ring.peers needs a secret in gateway.ring.secrets, the same on every gateway; "
                            + CookieSettings.HOW_TO_MAKE_A_SECRET);
        }
        return new RingSettings(
                properties.enabled(),
                requireNonNullElse(
                        properties.shards(),
                        Math.min(64, 4 * Runtime.getRuntime().availableProcessors())),
                properties.maxBody().toBytes(),
                defaults,
                properties.cookie(),
                keys.isEmpty() ? null : new CookieSeal(keys),
                properties.redis(),
                properties.peers(),
                everyService,
                services(sources, everyService),
                Map.copyOf(clients));
    }

    /** Binds each service over a last source, which holds what it inherits. */
    private Map<String, ServiceSettings> services(
            List<ConfigurationPropertySource> sources, ServiceSettings everyService) {
        // As the duration has raised it.
        given.put(RING.append("ejection.max-duration"), everyService.ejection().maxDuration());
        List<ConfigurationPropertySource> layers = new ArrayList<>(sources);
        layers.add(name -> {
            Object value = inherited(name);
            return value == null ? null : new ConfigurationProperty(name, value, null);
        });
        inheriting = true;
        Map<String, ServiceSettings> services = new HashMap<>();
        new Binder(layers, new PropertySourcesPlaceholdersResolver(environment))
                .bindOrCreate(RING, Bindable.of(RingProperties.Overrides.class), this)
                .services()
                .forEach((id, own) -> services.put(id.toLowerCase(Locale.ROOT), own));
        return Map.copyOf(services);
    }

    /** Each argument whole from the first source that has it. Boot would merge a profile's list of keys with the base's. */
    private Map<String, String> defaults(List<ConfigurationPropertySource> sources) {
        Map<String, String> defaults = new HashMap<>();
        for (ConfigurationPropertySource source : sources) {
            Set<String> taken =
                    defaults.keySet().stream().map(ArgumentNames::argumentOf).collect(Collectors.toSet());
            new Binder(List.of(source), new PropertySourcesPlaceholdersResolver(environment))
                    .bind(RING.append("defaults"), Bindable.mapOf(String.class, String.class))
                    .ifBound(own -> own.forEach((name, value) -> {
                        if (!taken.contains(ArgumentNames.argumentOf(name))) {
                            defaults.put(name, value);
                        }
                    }));
        }
        return defaults;
    }

    /** For {@code services.<id>.linger}, the value of {@code linger}. */
    private @Nullable Object inherited(ConfigurationPropertyName name) {
        if (!SERVICES.isAncestorOf(name)) {
            return null;
        }
        // Not subName, which fails on some names in Boot 3.5.
        String rest = IntStream.range(SERVICES.getNumberOfElements() + 1, name.getNumberOfElements())
                .mapToObj(i -> name.getElement(i, Form.UNIFORM))
                .collect(Collectors.joining("."));
        return given.get(RING.append(rest));
    }

    private String unknown(ConfigurationPropertyName name) {
        ConfigurationPropertyName parent = name.getParent();
        while (known.keySet().stream().noneMatch(parent::isParentOf)) {
            parent = parent.getParent();
        }
        return Printable.of(name.toString()) + " is unknown; the properties there are "
                + known.keySet().stream()
                        .filter(parent::isParentOf)
                        .map(each -> each.getLastElement(Form.DASHED))
                        .collect(Collectors.joining(", "));
    }

    @Override
    @SuppressWarnings("unchecked") // onSuccess gives the value its type
    public <T> Bindable<T> onStart(ConfigurationPropertyName name, Bindable<T> target, BindContext context) {
        known.put(name, target);
        return (Bindable<T>)
                (isTextForMap(name, context)
                        ? Bindable.of(Object.class)
                        : isMatch(name) ? Bindable.mapOf(String.class, String.class) : PropertyValues.written(target));
    }

    @Override
    public @Nullable Object onSuccess(
            ConfigurationPropertyName name, Bindable<?> target, BindContext context, Object bound) {
        if (inheriting && bound instanceof ServiceSettings service) {
            check(name, service);
        }
        Bindable<?> declared = requireNonNull(known.get(name));
        if (isTextForMap(name, context)) {
            return map(name, bound);
        } else if (isMatch(name)) {
            return match(name);
        } else if (name.toString().matches(".*\\.split\\.match[.\\[].*")) {
            addRule(name, bound.toString());
            return bound;
        }
        Object value = PropertyValues.read(name.toString(), bound, declared);
        if (value == null) {
            Object inherited = inherited(name);
            return inherited == null ? null : PropertyValues.read(name.toString(), inherited, declared);
        }
        if (!inheriting && !(bound instanceof Record)) {
            given.put(name, bound);
        }
        return value;
    }

    /** Boot cannot make a map of text, such as the {@code off} by which a service declines the shares of all. */
    private static boolean isTextForMap(ConfigurationPropertyName name, BindContext context) {
        return (name.toString().endsWith(".split.shares") || isMatch(name))
                && StreamSupport.stream(context.getSources().spliterator(), false)
                        .noneMatch(source -> source.containsDescendantOf(name) == ConfigurationPropertyState.PRESENT);
    }

    private static boolean isMatch(ConfigurationPropertyName name) {
        return name.toString().endsWith(".split.match");
    }

    /** Boot would split a rule at its commas, and take a version's dots for a list's index. So the rules are bound as text. */
    private void addRule(ConfigurationPropertyName name, String rule) {
        int first = name.getNumberOfElements();
        while (!isMatch(name.chop(first))) {
            first--;
        }
        int last = name.getNumberOfElements() - 1;
        int end = last > first && name.isNumericIndex(last) ? last : last + 1;
        String version = IntStream.range(first, end)
                .mapToObj(i -> name.getElement(i, Form.ORIGINAL))
                .collect(Collectors.joining("."));
        if (version.equals("0")) {
            throw new Setting(name.chop(first).toString(), "a list").wrong(MATCH);
        }
        if (!new Setting(name.toString(), rule).off()) {
            rules.computeIfAbsent(version, each -> new ArrayList<>()).add(rule);
        }
    }

    private Object match(ConfigurationPropertyName name) {
        Map<String, List<String>> match = Map.copyOf(rules);
        rules.clear();
        Matches.parse(name.toString(), match);
        given.put(name, match);
        return match;
    }

    private static Object map(ConfigurationPropertyName name, Object written) {
        Setting value = new Setting(name.toString(), written.toString());
        if (!(written instanceof Map || value.off() || value.text().isEmpty())) {
            throw value.wrong(isMatch(name) ? MATCH : SHARES);
        }
        return written instanceof Map ? written : Map.of();
    }

    /** The rules that span a service's properties. */
    private void check(ConfigurationPropertyName at, ServiceSettings service) {
        if (service.nginx() && given.containsKey(at.append("virtual-nodes"))) {
            throw new Setting(at + ".virtual-nodes", String.valueOf(service.virtualNodes()))
                    .wrong("left out with placement: nginx, which has 160 points for each unit of weight");
        }
        if (service.nginx() && !service.warmUp().isZero()) {
            throw new Setting(at + ".warm-up", service.warmUp().toString())
                    .wrong("off with placement: nginx, whose owners cannot change gradually");
        }
        Map<String, Double> shares = service.split().shares();
        if (shares.keySet().stream().anyMatch(version -> version.equals("0") || version.matches("0\\.\\p{Alpha}.*"))) {
            // The first index of a list.
            throw new Setting(at + ".split.shares", "a list").wrong(SHARES);
        }
        if (!shares.isEmpty() && shares.values().stream().allMatch(share -> share == 0)) {
            throw new Setting(at + ".split.shares", shares.toString()).wrong("above 0 for at least one version");
        }
        Duration first = service.ejection().duration();
        Object longest = given.getOrDefault(at.append("ejection.max-duration"), first);
        Setting maxDuration = new Setting(at + ".ejection.max-duration", longest.toString());
        if (maxDuration.duration().compareTo(first) < 0) {
            throw maxDuration.wrong("at least the duration, " + first);
        }
    }
}
