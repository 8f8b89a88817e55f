package dev.gatewaylb.ring.internal.actuate;

import dev.gatewaylb.ring.internal.affinity.Sticky;
import dev.gatewaylb.ring.internal.cluster.Member;
import dev.gatewaylb.ring.internal.cluster.Service;
import dev.gatewaylb.ring.internal.discovery.Discovery;
import dev.gatewaylb.ring.internal.route.Drains;
import dev.gatewaylb.ring.internal.route.Route;
import dev.gatewaylb.ring.internal.route.RouteRegistry;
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
import org.springframework.boot.actuate.endpoint.annotation.DeleteOperation;
import org.springframework.boot.actuate.endpoint.annotation.ReadOperation;
import org.springframework.boot.actuate.endpoint.annotation.Selector;
import org.springframework.boot.actuate.endpoint.annotation.WriteOperation;
import org.springframework.boot.actuate.endpoint.web.WebEndpointResponse;
import org.springframework.boot.actuate.endpoint.web.annotation.WebEndpoint;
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

    private final boolean writable;
    private final Gateways gateways;
    private final Stopping stopping;
    private final StateReader reader;
    private final Explainer explainer;
    private final Forgetter forgetter;

    public RingEndpoint(
            RouteRegistry rings, Discovery discovery, Gateways gateways, Drains drains, EndpointAccessResolver access) {

        this.rings = rings;
        this.drains = drains;

        this.writable = access.accessFor(ID, Access.READ_ONLY) == Access.UNRESTRICTED;
        this.gateways = gateways;
        this.stopping = new Stopping(drains);
        this.reader = new StateReader(rings, discovery);
        this.explainer = new Explainer(gateways.suppliers(), rings);
        this.forgetter = new Forgetter(rings);
    }

    @ReadOperation
    public WebEndpointResponse<Object> state() {
        Map<String, Answers.ServiceState> services = new LinkedHashMap<>();
        Map<String, Service> all = rings.services();
        OtherGateways others = gateways.ask(all.values());
        all.forEach((id, service) -> services.put(id, tell(service, others, reader::read)));

        return new WebEndpointResponse<>(new Answers.State(
                Formats.time(rings.clock().millis()),
                writable,
                stateOf(Sticky.REDIS),
                stateOf(Sticky.PEERS),
                others.reports().size() + 1,
                rings.warnings().list(),
                services));
    }

    private @Nullable String stateOf(Sticky mode) {
        return rings.sharings().stream()
                .filter(sharing -> sharing.mode().equals(mode.name()) && sharing.inUse())
                .map(sharing -> sharing.available() ? "up" : "down")
                .findFirst()
                .orElse(null);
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
            @Nullable Object version,
            @Nullable Object instance) {
        return answer(() -> switch (kind) {
            case "routes" ->
                explainer.explain(route(name), given(name, key, cookie), Arguments.one("version", version));
            case "services" ->
                readService(
                        service(name),
                        add,
                        remove,
                        Arguments.one("weight", weight),
                        Arguments.one("version", version),
                        Arguments.one("instance", instance));
            default -> throw Problem.unknown("path", kind, PATHS);
        });
    }

    private Object readService(
            Service service,
            @Nullable Object add,
            @Nullable Object remove,
            @Nullable String weight,
            @Nullable String version,
            @Nullable String instance) {
        boolean changes = weight != null
                || version != null
                || !Arguments.all(add).isEmpty()
                || !Arguments.all(remove).isEmpty();
        if (changes && instance != null) {
            throw Problem.malformed("Give 'instance', or 'add' and 'remove', but not both.");
        }
        return tell(service, totals -> {
            ServiceSnapshot snapshot = totals.snapshot();
            if (instance != null) {
                return stopping.of(totals, Arguments.member(instance, snapshot.members(), snapshot.now()));
            }
            return changes
                    ? new Preview(totals, add, remove, weight, version).compare(reader.shares(snapshot))
                    : reader.read(totals);
        });
    }

    @WriteOperation
    public WebEndpointResponse<Object> drain(
            @Selector String kind,
            @Selector String name,
            @Nullable Object instance,
            @Nullable Object drain,
            @Nullable Object deadline) {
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
            if (drained) {
                drains.drain(service, member, deadline == null ? null : Arguments.duration("deadline", deadline));
            } else if (deadline != null) {
                throw Problem.malformed("An undrain has no 'deadline'.");
            } else if (!drains.undrain(service, member)) {
                throw new Problem(
                        HttpStatus.SERVICE_UNAVAILABLE,
                        "The instance is drained for every gateway, and Redis does not answer. Undrain it when Redis"
                                + " is back.");
            }
            return tell(service, totals -> stopping.of(totals, member));
        });
    }

    @DeleteOperation
    public WebEndpointResponse<Object> forget(
            @Selector String kind, @Selector String name, @Nullable Object key, @Nullable Object cookie) {
        return answer(() -> {
            if (!kind.equals("routes")) {
                throw Problem.unknown("path", kind, List.of("routes/{route}"));
            }
            return forgetter.forget(route(name), given(name, key, cookie));
        });
    }

    private GivenKey given(String route, @Nullable Object key, @Nullable Object cookie) {
        return GivenKey.of(route(route), Arguments.one("key", key), Arguments.one("cookie", cookie));
    }

    private <T> T tell(Service service, Function<Totals, T> telling) {
        return tell(service, gateways.ask(List.of(service)), telling);
    }

    /** One at a time, so that many readers take one core at most from live traffic. */
    private synchronized <T> T tell(Service service, OtherGateways others, Function<Totals, T> telling) {
        return telling.apply(new Totals(ServiceSnapshot.of(service, rings, gateways.suppliers()), others));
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
