package dev.gatewaylb.registries;

import com.alibaba.nacos.api.grpc.auto.BiRequestStreamGrpc;
import com.alibaba.nacos.api.grpc.auto.Payload;
import com.alibaba.nacos.api.grpc.auto.RequestGrpc;
import com.alibaba.nacos.api.naming.pojo.ServiceInfo;
import com.alibaba.nacos.api.naming.remote.request.NotifySubscriberRequest;
import com.alibaba.nacos.api.naming.remote.request.ServiceListRequest;
import com.alibaba.nacos.api.naming.remote.request.ServiceQueryRequest;
import com.alibaba.nacos.api.naming.remote.request.SubscribeServiceRequest;
import com.alibaba.nacos.api.naming.remote.response.QueryServiceResponse;
import com.alibaba.nacos.api.naming.remote.response.ServiceListResponse;
import com.alibaba.nacos.api.naming.remote.response.SubscribeServiceResponse;
import com.alibaba.nacos.api.remote.request.HealthCheckRequest;
import com.alibaba.nacos.api.remote.request.ServerCheckRequest;
import com.alibaba.nacos.api.remote.response.ErrorResponse;
import com.alibaba.nacos.api.remote.response.HealthCheckResponse;
import com.alibaba.nacos.api.remote.response.Response;
import com.alibaba.nacos.api.remote.response.ServerCheckResponse;
import com.alibaba.nacos.common.remote.PayloadRegistry;
import com.alibaba.nacos.common.remote.client.grpc.GrpcUtils;
import com.alibaba.nacos.common.utils.JacksonUtils;
import com.alibaba.nacos.shaded.io.grpc.Server;
import com.alibaba.nacos.shaded.io.grpc.netty.shaded.io.grpc.netty.NettyServerBuilder;
import com.alibaba.nacos.shaded.io.grpc.stub.ServerCallStreamObserver;
import com.alibaba.nacos.shaded.io.grpc.stub.StreamObserver;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.function.Predicate;
import org.springframework.web.util.UriComponentsBuilder;
import org.springframework.web.util.UriUtils;

/**
 * A stand-in for a Nacos server, whose makers publish none that a build can depend on. It speaks the client's gRPC
 * protocol, and follows the source of Nacos 2.5.1 and 3.0.3: clients are never shown an instance that is offline, and
 * the admin API wants a login.
 */
final class Nacos implements Registry {

    enum AdminApi {
        V2,
        V3,
        FAILING,
        SILENT
    }

    private static final String GROUP = "shops";
    private static final String CLUSTER = "east";

    private record Entry(Map<String, String> metadata, double weight, Status status) {}

    private final String token = UUID.randomUUID().toString();
    private final Map<Instance, Entry> entries = new LinkedHashMap<>();
    private final Set<StreamObserver<Payload>> streams = new HashSet<>();
    private final Set<String> unsubscribed = new HashSet<>();
    private final Set<HttpExchange> unanswered = new HashSet<>();
    private final HttpServer http;
    private Server grpc;
    private final int grpcPort;
    private AdminApi adminApi = AdminApi.V3;
    private int refusals;
    private long revision;

    Nacos(Path directory) throws IOException {
        // The client would keep its logs and its cache in the home folder.
        System.setProperty("JM.LOG.PATH", directory.toString());
        System.setProperty("JM.SNAPSHOT.PATH", directory.toString());
        System.setProperty("nacos.logging.default.config.enabled", "false");
        // It would take an address server, a namespace and cloud credentials from its surroundings.
        System.setProperty("nacos.use.endpoint.parsing.rule", "false");
        System.setProperty("nacos.use.cloud.namespace.parsing", "false");
        System.setProperty("nacos.use.ram.info.parsing", "false");
        PayloadRegistry.init();

        http = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        http.createContext("/", this::answer);
        http.start();
        grpc = startGrpc(0);
        grpcPort = grpc.getPort();
        System.setProperty(
                "nacos.server.grpc.port.offset",
                Integer.toString(grpcPort - http.getAddress().getPort()));
    }

    @Override
    public List<String> gatewayProperties() {
        return List.of(
                "spring.cloud.nacos.discovery.enabled=true",
                "spring.cloud.nacos.discovery.server-addr=127.0.0.1:"
                        + http.getAddress().getPort(),
                "spring.cloud.nacos.discovery.ip=127.0.0.1",
                "spring.cloud.nacos.discovery.group=" + GROUP,
                "spring.cloud.nacos.username=${test.nacos-user:gateway}",
                "spring.cloud.nacos.password=unchecked",
                "gateway.ring.refresh-interval=${test.poll:1s}",
                "logging.level.com.alibaba.nacos=off");
    }

    @Override
    public synchronized void register(Instance instance, Map<String, String> metadata) {
        entries.put(instance, new Entry(metadata, 1, Status.UP));
        push(instance.service());
    }

    synchronized void setWeight(Instance instance, double weight) {
        entries.compute(instance, (key, old) -> new Entry(old.metadata(), weight, old.status()));
        push(instance.service());
    }

    /** {@code OUT_OF_SERVICE} is the console's "Offline". */
    @Override
    public synchronized void setStatus(Instance instance, Status status) {
        entries.compute(instance, (key, old) -> new Entry(old.metadata(), old.weight(), status));
        push(instance.service());
    }

    @Override
    public synchronized void deregister(Instance instance) {
        entries.remove(instance);
        push(instance.service());
    }

    synchronized void setAdminApi(AdminApi api) {
        adminApi = api;
        unanswered.forEach(HttpExchange::close);
        unanswered.clear();
    }

    /** How many requests to the admin API had no login. */
    synchronized int refusals() {
        return refusals;
    }

    synchronized boolean wasUnsubscribed(String service) {
        return unsubscribed.contains(service);
    }

    void stopGrpc() throws InterruptedException {
        grpc.shutdownNow().awaitTermination();
    }

    void restartGrpc() throws IOException {
        grpc = startGrpc(grpcPort);
    }

    @Override
    public void kill() throws InterruptedException {
        stopGrpc();
        http.stop(0);
    }

    private List<com.alibaba.nacos.api.naming.pojo.Instance> hosts(
            String group, String service, Predicate<Status> shown) {
        return entries.keySet().stream()
                .filter(instance -> GROUP.equals(group) && instance.service().equals(service))
                .filter(instance -> shown.test(entries.get(instance).status()))
                .map(instance -> {
                    Entry entry = entries.get(instance);
                    var host = new com.alibaba.nacos.api.naming.pojo.Instance();
                    host.setInstanceId(instance.name());
                    host.setIp(instance.host());
                    host.setPort(instance.port());
                    host.setClusterName(CLUSTER);
                    host.setMetadata(new HashMap<>(entry.metadata()));
                    host.setWeight(entry.weight());
                    host.setEnabled(entry.status() != Status.OUT_OF_SERVICE);
                    host.setHealthy(entry.status() != Status.UNHEALTHY);
                    return host;
                })
                .toList();
    }

    private ServiceInfo forClients(String group, String service) {
        ServiceInfo info = new ServiceInfo();
        info.setName(service);
        info.setGroupName(group);
        info.setLastRefTime(++revision);
        info.setHosts(hosts(group, service, status -> status != Status.OUT_OF_SERVICE));
        return info;
    }

    /** To every client, where Nacos would pick the subscribers. */
    private void push(String service) {
        Payload change =
                GrpcUtils.convert(NotifySubscriberRequest.buildNotifySubscriberRequest(forClients(GROUP, service)));
        streams.forEach(stream -> stream.onNext(change));
    }

    private synchronized Response answer(Object request) {
        if (request instanceof ServerCheckRequest) {
            return new ServerCheckResponse(UUID.randomUUID().toString(), false);
        } else if (request instanceof HealthCheckRequest) {
            return new HealthCheckResponse();
        } else if (request instanceof ServiceQueryRequest query) {
            return QueryServiceResponse.buildSuccessResponse(forClients(query.getGroupName(), query.getServiceName()));
        } else if (request instanceof SubscribeServiceRequest wish) {
            if (wish.isSubscribe()) {
                push(wish.getServiceName());
            } else {
                unsubscribed.add(wish.getServiceName());
            }
            return new SubscribeServiceResponse(200, "success", forClients(wish.getGroupName(), wish.getServiceName()));
        } else if (request instanceof ServiceListRequest) {
            List<String> names =
                    entries.keySet().stream().map(Instance::service).distinct().toList();
            return ServiceListResponse.buildSuccessResponse(names.size(), names);
        }
        return ErrorResponse.build(501, "The stand-in does not know " + request);
    }

    private synchronized void answer(HttpExchange exchange) throws IOException {
        Map<String, String> query = new HashMap<>();
        UriComponentsBuilder.fromUri(exchange.getRequestURI())
                .build()
                .getQueryParams()
                .forEach((name, values) -> query.put(name, UriUtils.decode(values.get(0), StandardCharsets.UTF_8)));
        String path = exchange.getRequestURI().getPath();
        boolean v2 = path.equals("/nacos/v2/ns/catalog/instances");
        boolean v3 = path.equals("/nacos/v3/admin/ns/instance/list");
        if (path.endsWith("/login")) {
            send(exchange, 200, Map.of("accessToken", token, "tokenTtl", 18000));
        } else if (adminApi == AdminApi.SILENT) {
            unanswered.add(exchange);
        } else if (adminApi == AdminApi.FAILING) {
            send(exchange, 503, "starting");
        } else if (adminApi == AdminApi.V2 ? !v2 : !v3) {
            send(exchange, v2 ? 410 : 404, "no such API");
        } else if (!token.equals(query.get("accessToken"))) {
            refusals++;
            send(exchange, 403, "user not found");
        } else if (v2) {
            String[] name = query.get("serviceName").split("@@", 2);
            List<?> all = hosts(name[0], name[1], status -> true);
            Object page = all.isEmpty() ? Map.of("count", 0) : Map.of("count", all.size(), "instances", all);
            send(exchange, 200, Map.of("code", 0, "data", page));
        } else {
            List<?> all = hosts(query.get("groupName"), query.get("serviceName"), status -> true);
            boolean found = !all.isEmpty() && CLUSTER.equals(query.get("clusterName"));
            send(exchange, found ? 200 : 404, found ? Map.of("code", 0, "data", all) : "cluster is not found");
        }
    }

    private static void send(HttpExchange exchange, int status, Object body) throws IOException {
        try (exchange) {
            byte[] json = JacksonUtils.toJsonBytes(body);
            exchange.sendResponseHeaders(status, json.length);
            exchange.getResponseBody().write(json);
        }
    }

    private Server startGrpc(int port) throws IOException {
        return NettyServerBuilder.forAddress(new InetSocketAddress(InetAddress.getLoopbackAddress(), port))
                .addService(new Requests())
                .addService(new Pushes())
                .build()
                .start();
    }

    private final class Requests extends RequestGrpc.RequestImplBase {
        @Override
        public void request(Payload request, StreamObserver<Payload> response) {
            response.onNext(GrpcUtils.convert(answer(GrpcUtils.parse(request))));
            response.onCompleted();
        }
    }

    private final class Pushes extends BiRequestStreamGrpc.BiRequestStreamImplBase {
        @Override
        public StreamObserver<Payload> requestBiStream(StreamObserver<Payload> client) {
            // With a handler, a push to a client that has gone does not throw.
            ((ServerCallStreamObserver<Payload>) client).setOnCancelHandler(() -> {});
            synchronized (Nacos.this) {
                streams.add(client);
            }
            return new StreamObserver<>() {
                @Override
                public void onNext(Payload acknowledgement) {}

                @Override
                public void onError(Throwable error) {
                    onCompleted();
                }

                @Override
                public void onCompleted() {
                    synchronized (Nacos.this) {
                        streams.remove(client);
                    }
                }
            };
        }
    }
}
