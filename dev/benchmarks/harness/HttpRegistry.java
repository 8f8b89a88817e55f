import java.util.Map;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.cloud.client.DefaultServiceInstance;
import org.springframework.cloud.client.ServiceInstance;
import org.springframework.cloud.client.discovery.ReactiveDiscoveryClient;
import reactor.core.publisher.Flux;
import reactor.netty.http.client.HttpClient;

/** Reads the runs' registry. Unlike Spring's list in YAML, that is a process which a run can kill. */
public final class HttpRegistry implements ReactiveDiscoveryClient {

    private final HttpClient client;

    public HttpRegistry(@Value("${registry.url}") String url) {
        client = HttpClient.newConnection().baseUrl(url);
    }

    @Override
    public String description() {
        return "The benchmarks' registry";
    }

    @Override
    public Flux<String> getServices() {
        return Flux.empty();
    }

    @Override
    public Flux<ServiceInstance> getInstances(String service) {
        return client.get()
                .uri("/" + service + ".instances")
                .responseContent()
                .aggregate()
                .asString()
                .flatMapIterable(text -> text.lines().toList())
                .map(line -> instance(service, line.split(" ")));
    }

    /** From a line's name, port, draining flag, weight and version. */
    private static ServiceInstance instance(String service, String[] fields) {
        Map<String, String> metadata =
                Map.of("ring-id", fields[0], "ring-draining", fields[2], "weight", fields[3], "version", fields[4]);
        return new DefaultServiceInstance(
                fields[0], service, "127.0.0.1", Integer.parseInt(fields[1]), false, metadata);
    }
}
