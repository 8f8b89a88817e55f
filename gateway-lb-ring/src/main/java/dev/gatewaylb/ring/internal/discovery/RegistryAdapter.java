package dev.gatewaylb.ring.internal.discovery;

import dev.gatewaylb.ring.internal.cluster.Service;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.client.ServiceInstance;
import org.springframework.cloud.loadbalancer.support.LoadBalancerClientFactory;
import reactor.core.Disposable;
import reactor.core.Disposables;

/**
 * What one registry's client tells beyond Spring's common interfaces. An application may use several registries, so an
 * adapter gives the default answer for an entry that is not its own.
 */
interface RegistryAdapter {

    /** What a registry itself says of an instance that it lists. Later constants are worse. */
    enum Status {
        UP,
        /** An operator took it out: it drains. */
        OUT_OF_SERVICE,
        /** It counts as not listed. Eureka says so between an undrain and the instance's next heartbeat. */
        UNKNOWN,
        /** It is not listed, and does not linger. */
        DOWN;

        /** Eureka's words, which Spring Cloud also writes to ZooKeeper. */
        static Status named(@Nullable Object status) {
            return switch (Objects.toString(status, "").strip().toUpperCase(Locale.ROOT)) {
                case "", "UP" -> UP;
                case "OUT_OF_SERVICE" -> OUT_OF_SERVICE;
                case "UNKNOWN" -> UNKNOWN;
                default -> DOWN;
            };
        }
    }

    /** Puts right what the client gets wrong or leaves unsaid about one service. It may block, and throws for no answer. */
    interface Corrector {
        Answer correct(Answer answer);

        /** For a client whose changes come as no Spring event. Any thread runs the action, until it is disposed. */
        default Disposable onChange(Runnable action) {
            return Disposables.disposed();
        }
    }

    default Status status(ServiceInstance instance) {
        return Status.UP;
    }

    /** Metadata that win over the entry's common ones, the strongest first. */
    default List<Map<String, String>> metadata(ServiceInstance instance) {
        return List.of();
    }

    default Corrector corrector(Service service, LoadBalancerClientFactory clients) {
        return answer -> answer;
    }

    /** Each reactive client that reports a failure as an empty list, with its blocking twin, which throws. */
    default Map<Class<?>, Class<?>> blockingTwins() {
        return Map.of();
    }

    /** The starter's own suppliers that hide Spring's stock one inside. */
    default Set<Class<?>> stockSuppliers() {
        return Set.of();
    }
}
