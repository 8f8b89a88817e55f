package dev.gatewaylb.ring.internal.actuate;

import dev.gatewaylb.ring.internal.cluster.Member;
import dev.gatewaylb.ring.internal.cluster.Service;
import dev.gatewaylb.ring.internal.discovery.Discovery;
import dev.gatewaylb.ring.internal.route.Route;
import dev.gatewaylb.ring.internal.route.RouteRegistry;
import dev.gatewaylb.ring.internal.store.SharedPinStores;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.springframework.boot.actuate.endpoint.Access;
import org.springframework.boot.actuate.endpoint.EndpointAccessResolver;
import org.springframework.boot.actuate.endpoint.EndpointId;
import org.springframework.boot.actuate.endpoint.annotation.ReadOperation;
import org.springframework.boot.actuate.endpoint.annotation.Selector;
import org.springframework.boot.actuate.endpoint.annotation.WriteOperation;
import org.springframework.boot.actuate.endpoint.web.WebEndpointResponse;
import org.springframework.boot.actuate.endpoint.web.annotation.WebEndpoint;
import org.springframework.cloud.loadbalancer.support.LoadBalancerClientFactory;
import org.springframework.http.HttpStatus;
import org.springframework.lang.Nullable;
import org.springframework.util.MimeTypeUtils;

/**
 * {@code /actuator/ring}. No operation returns a publisher, so Boot runs each on a worker thread, where it may count
 * pins and wait for Redis. Spring's {@code Nullable} is the one that makes an argument optional on both Boot lines.
 */
@WebEndpoint(id = "ring", defaultAccess = Access.READ_ONLY)
public final class RingEndpoint {

    static final EndpointId ID = EndpointId.of("ring");
    static final List<String> PATHS = List.of("routes/{route}", "services/{service}", "ui");

    private final RouteRegistry rings;

    private final Drains drains;
    private final @Nullable SharedPinStores redis;
    private final boolean writable;
    private final SupplierQuery suppliers;
    private final Stopping stopping;
    private final StateReader reader;
    private final Explainer explainer;

    public RingEndpoint(
            RouteRegistry rings,
            Discovery discovery,
            Drains drains,
            @Nullable SharedPinStores redis,
            LoadBalancerClientFactory clients,
            EndpointAccessResolver access) {
        this.rings = rings;

        this.drains = drains;
        this.redis = redis;
        this.writable = access.accessFor(ID, Access.READ_ONLY) == Access.UNRESTRICTED;
        this.suppliers = new SupplierQuery(discovery, clients);
        this.stopping = new Stopping(drains, rings.clock().millis());
        this.reader = new StateReader(rings, stopping);
        this.explainer = new Explainer(suppliers, redis);
    }

    @ReadOperation
    public WebEndpointResponse<Object> state() {
        Map<String, Answers.ServiceState> services = new LinkedHashMap<>();
        rings.services().forEach((id, service) -> services.put(id, snapshot(service, reader::read)));
        String store = redis == null || !redis.inUse() ? null : redis.available() ? "up" : "down";
        return new WebEndpointResponse<>(new Answers.State(
                Formats.time(rings.clock().millis()),
                writable,
                store,
                rings.warnings().list(),
                services));
    }

    @ReadOperation(produces = MimeTypeUtils.ALL_VALUE)
    public WebEndpointResponse<Object> page(@Selector String kind) {
        try {
            return StatusPage.file(kind);
        } catch (Problem problem) {
            return failure(problem);
        }
    }

    /** Boot tells operations apart by the number of path segments, so routes and services share this one. */
    @ReadOperation
    public WebEndpointResponse<Object> read(
            @Selector String kind,
            @Selector String name,
            @Nullable Object key,
            @Nullable Object cookie,
            @Nullable Object add,
            @Nullable Object remove,
            @Nullable Object weight,
            @Nullable Object instance) {
        return answer(() -> switch (kind) {
            case "routes" -> explainer.explain(route(name), Arguments.one("key", key), Arguments.one("cookie", cookie));
            case "services" ->
                readService(
                        service(name),
                        add,
                        remove,
                        Arguments.one("weight", weight),
                        Arguments.one("instance", instance));
            default -> throw Problem.unknown("path", kind, PATHS);
        });
    }

    private Object readService(
            Service service,
            @Nullable Object add,
            @Nullable Object remove,
            @Nullable String weight,
            @Nullable String instance) {
        boolean changes = weight != null
                || !Arguments.all(add).isEmpty()
                || !Arguments.all(remove).isEmpty();
        if (changes && instance != null) {
            throw Problem.malformed("Give 'instance', or 'add' and 'remove', but not both.");
        }
        return snapshot(service, snapshot -> {
            if (instance != null) {
                return stopping.of(snapshot, Arguments.member(instance, snapshot.members(), snapshot.now()));
            }
            return changes
                    ? new Preview(snapshot, add, remove, weight).compare(reader.shares(snapshot))
                    : reader.read(snapshot);
        });
    }

    @WriteOperation
    public WebEndpointResponse<Object> drain(
            @Selector String kind, @Selector String name, @Nullable Object instance, @Nullable Object drain) {
        return answer(() -> {
            if (!kind.equals("services")) {
                throw Problem.unknown("path", kind, PATHS);
            }
            Service service = service(name);
            String id = Arguments.one("instance", instance);
            String wanted = Arguments.one("drain", drain);
            if (id == null || !("true".equals(wanted) || "false".equals(wanted))) {
                throw Problem.malformed("Send {\"instance\": \"NAME\", \"drain\": true}, or false to undrain.");
            }
            Member member =
                    Arguments.member(id, service.members(), rings.clock().millis());
            boolean drained = "true".equals(wanted);
            if (!drains.set(service, member, drained) && !drained && drains.shared(service, member.id())) {
                throw new Problem(
                        HttpStatus.SERVICE_UNAVAILABLE,
                        "The instance is drained for every gateway, and Redis does not answer. Undrain it when Redis"
                                + " is back.");
            }
            return snapshot(service, snapshot -> stopping.of(snapshot, member));
        });
    }

    /** One at a time, so that many readers take one core at most from live traffic. */
    private synchronized <T> T snapshot(Service service, Function<ServiceSnapshot, T> tell) {
        return tell.apply(ServiceSnapshot.of(service, rings, suppliers));
    }

    private Route route(String name) {
        return find("route", name, rings.routes(), route -> route.config().id().equals(name));
    }

    /** Service ids match in any case, as host names do. */
    private Service service(String id) {
        return find("service", id, rings.services(), service -> service.id().equalsIgnoreCase(id));
    }

    /** The one of this name, or else the first that is also known by it. */
    private static <T> T find(String what, String name, Map<String, T> byName, Predicate<T> alias) {
        return Optional.ofNullable(byName.get(name))
                .or(() -> byName.values().stream().filter(alias).findFirst())
                .orElseThrow(() -> Problem.unknown(what, name, byName.keySet()));
    }

    private static WebEndpointResponse<Object> answer(Supplier<Object> body) {
        try {
            return new WebEndpointResponse<>(body.get());
        } catch (Problem problem) {
            return failure(problem);
        }
    }

    /** Not Boot's error page, which hides the cause. */
    private static WebEndpointResponse<Object> failure(Problem problem) {
        HttpStatus status = problem.status();
        return new WebEndpointResponse<>(
                new Answers.Failure(status.value(), status.getReasonPhrase(), String.valueOf(problem.getMessage())),
                status.value(),
                MimeTypeUtils.APPLICATION_JSON);
    }
}
