package dev.gatewaylb.ring.internal.discovery;

import dev.gatewaylb.ring.internal.Printable;
import dev.gatewaylb.ring.internal.cluster.Instance;
import dev.gatewaylb.ring.internal.cluster.Member;
import dev.gatewaylb.ring.internal.cluster.Members;
import dev.gatewaylb.ring.internal.cluster.Service;
import dev.gatewaylb.ring.internal.discovery.RegistryAdapter.Status;
import dev.gatewaylb.ring.internal.store.Roster;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.client.DefaultServiceInstance;
import org.springframework.cloud.client.ServiceInstance;
import org.springframework.core.convert.ConversionFailedException;
import org.springframework.core.convert.support.DefaultConversionService;

/** A registry's entry, with the metadata that the ring reads. */
public record RegisteredInstance(
        String id,
        String address,
        double weight,
        boolean draining,
        @Nullable Integer maxSessions,
        ServiceInstance source)
        implements Instance {

    /** An identity travels in cookies. */
    private static final int LONGEST_ID = 255;

    private static final Pattern ADDRESS = Pattern.compile("(.+):(\\d{1,5})");
    private static final Pattern NUMBER = Pattern.compile("\\+?(\\d+\\.?\\d*|\\.\\d+)([eE][+-]?\\d+)?");

    /** The entries that count as listed. */
    static List<RegisteredInstance> all(List<ServiceInstance> listed, Consumer<String> warn) {
        List<RegisteredInstance> instances = listed.stream()
                .filter(each -> status(each).compareTo(Status.OUT_OF_SERVICE) <= 0)
                .map(each -> of(each, warn))
                .toList();
        Map<String, String> addresses = new HashMap<>();
        for (RegisteredInstance each : instances) {
            if (!addresses.computeIfAbsent(each.id, id -> each.address).equals(each.address)) {
                warn.accept("several instances have the ring-id " + Printable.of(each.id) + "; only one is used");
            }
        }
        return instances;
    }

    /** The identities that the registry calls unhealthy. */
    static List<String> down(List<ServiceInstance> listed) {
        return listed.stream()
                .filter(each -> status(each) == Status.DOWN)
                .map(RegisteredInstance::identity)
                .toList();
    }

    /** Bad metadata is read as if it were absent, and reported to {@code warn}. */
    static RegisteredInstance of(ServiceInstance source, Consumer<String> warn) {
        String id = identity(source);
        String named = metadata(source, "ring-id");
        if (named != null && !named.equals(id)) {
            warn.accept(bad(id, "ring-id", named, "at most " + LONGEST_ID + " characters; its address is used"));
        }
        double weight = weight(id, metadata(source, "weight"), warn);
        boolean draining = draining(id, metadata(source, "ring-draining"), warn) || isOutOfService(source);
        // A weight of 0 drains. The instance keeps a place on the ring, to serve if all others drain too.
        return new RegisteredInstance(
                id,
                address(source),
                weight == 0 ? 1 : weight,
                draining || weight == 0,
                maxSessions(id, metadata(source, "ring-max-sessions"), warn),
                source);
    }

    /** Null unless the identity is an address, as those of all the service's instances are. */
    static @Nullable RegisteredInstance atAddress(String id, Service service) {
        Matcher address = ADDRESS.matcher(id);
        List<Member> peers = service.members().listed();
        if (!address.matches()
                || peers.isEmpty()
                || peers.stream()
                        .anyMatch(peer -> !peer.id().equals(peer.instance().address()))) {
            return null;
        }
        boolean secure = sourceOf(peers.get(0)).isSecure();
        int port = Integer.parseInt(address.group(2));
        return of(new DefaultServiceInstance(id, service.id(), address.group(1), port, secure), warning -> {});
    }

    /** As another gateway lists it; null if that makes no sense. */
    static @Nullable RegisteredInstance of(Roster.Listing listing, Service service) {
        Matcher address = ADDRESS.matcher(listing.address());
        if (!address.matches()) {
            return null;
        }
        DefaultServiceInstance source = new DefaultServiceInstance(
                listing.instance(),
                service.id(),
                address.group(1),
                Integer.parseInt(address.group(2)),
                listing.secure());
        source.getMetadata().put("ring-id", listing.instance());
        source.getMetadata().put(service.settings().split().by(), listing.version());
        return of(source, warning -> {});
    }

    @Override
    public @Nullable String label(String name) {
        return metadata(source, name);
    }

    /** The registry's entry for a member. */
    public static ServiceInstance sourceOf(Member member) {
        return ((RegisteredInstance) member.instance()).source();
    }

    /** The members that a supplier's list names. Its entries may lack a {@code ring-id} that the ring has kept. */
    static Set<String> identities(List<ServiceInstance> listed, Members members) {
        Set<String> ids =
                listed.stream().map(RegisteredInstance::identity).collect(Collectors.toCollection(HashSet::new));
        for (Member member : members.listed()) {
            String address = member.instance().address();
            if (ids.contains(address) && !members.weights().containsKey(address)) {
                ids.add(member.id());
            }
        }
        return ids;
    }

    static boolean hasRingId(ServiceInstance source) {
        return metadata(source, "ring-id") != null;
    }

    static boolean isOutOfService(ServiceInstance source) {
        return status(source) == Status.OUT_OF_SERVICE;
    }

    /** Not the registry's instance id, which can be null or change at every start. */
    private static String identity(ServiceInstance source) {
        String named = metadata(source, "ring-id");
        return named != null && named.length() <= LONGEST_ID ? named : address(source);
    }

    private static Status status(ServiceInstance source) {
        return RegistryAdapters.ask(adapter -> adapter.status(source))
                .max(Comparator.naturalOrder())
                .orElse(Status.UP);
    }

    static String address(ServiceInstance source) {
        return source.getHost() + ':' + source.getPort();
    }

    private static double weight(String id, @Nullable String text, Consumer<String> warn) {
        if (text == null) {
            return 1;
        }
        double weight = NUMBER.matcher(text).matches() ? Double.parseDouble(text) : Double.NaN;
        if (Double.isFinite(weight)) {
            return weight;
        }
        warn.accept(bad(id, "weight", text, "a finite number, 0 or more; it is read as 1"));
        return 1;
    }

    private static boolean draining(String id, @Nullable String text, Consumer<String> warn) {
        try {
            return Boolean.TRUE.equals(
                    DefaultConversionService.getSharedInstance().convert(text, Boolean.class));
        } catch (ConversionFailedException e) {
            warn.accept(bad(id, "ring-draining", text, "true or false; it is read as false"));
            return false;
        }
    }

    private static @Nullable Integer maxSessions(String id, @Nullable String text, Consumer<String> warn) {
        if (text == null) {
            return null;
        } else if (text.matches("(?i)off|false")) {
            return Member.NO_LIMIT;
        } else if (text.matches("\\+?\\d{1,9}")) {
            return Integer.valueOf(text);
        }
        warn.accept(bad(id, "ring-max-sessions", text, "a whole number, or off; the service's max-sessions is used"));
        return null;
    }

    public static @Nullable String metadata(ServiceInstance source, String name) {
        Stream<Map<String, String>> own =
                RegistryAdapters.ask(adapter -> adapter.metadata(source)).flatMap(List::stream);
        return Stream.concat(own, Stream.ofNullable(source.getMetadata()))
                .map(metadata -> value(metadata, name))
                .filter(value -> !value.isEmpty())
                .findFirst()
                .orElse(null);
    }

    /** Names match in any case and with any separator: not every registry or tool keeps them as typed. */
    private static String value(Map<?, ?> metadata, String name) {
        Object value = metadata.get(name);
        if (value == null) {
            for (Map.Entry<?, ?> entry : metadata.entrySet()) {
                if (letters(entry.getKey()).equalsIgnoreCase(letters(name))) {
                    value = entry.getValue();
                }
            }
        }
        return Objects.toString(value, "").strip();
    }

    private static String letters(Object name) {
        return String.valueOf(name).replace("-", "").replace("_", "");
    }

    private static String bad(String id, String name, @Nullable String value, String right) {
        return "instance " + Printable.of(id) + " has " + name + " '" + Printable.of(value) + "', which must be "
                + right;
    }
}
