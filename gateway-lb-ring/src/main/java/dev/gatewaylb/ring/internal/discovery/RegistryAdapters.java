package dev.gatewaylb.ring.internal.discovery;

import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.springframework.util.ClassUtils;

/** The adapters of the registries whose clients the application has. */
final class RegistryAdapters {

    private static final String SPRING = "org.springframework.cloud.";

    private static final List<RegistryAdapter> PRESENT = Stream.of(
                    ifPresent(SPRING + "netflix.eureka.EurekaDiscoveryClient", () -> new EurekaAdapter()),
                    ifPresent(SPRING + "consul.discovery.ConsulDiscoveryClient", () -> new ConsulAdapter()),
                    ifPresent(SPRING + "zookeeper.discovery.ZookeeperDiscoveryClient", () -> new ZooKeeperAdapter()),
                    ifPresent(
                            SPRING + "kubernetes.commons.discovery.KubernetesDiscoveryProperties",
                            () -> new KubernetesAdapter()),
                    ifPresent("com.alibaba.cloud.nacos.NacosServiceManager", () -> new NacosAdapter()))
            .flatMap(Optional::stream)
            .toList();

    private RegistryAdapters() {}

    /** Every adapter's answer. */
    static <T> Stream<T> ask(Function<RegistryAdapter, T> question) {
        return PRESENT.stream().map(adapter -> linked(adapter, question));
    }

    /** A client that the adapter does not fit fails the read. Reactor would let the error itself end a thread. */
    static <A, T> T linked(A argument, Function<A, T> call) {
        try {
            return call.apply(argument);
        } catch (LinkageError e) {
            throw new IllegalStateException("gateway-lb-ring does not fit this version of the client: " + e, e);
        }
    }

    /** Pass a lambda: a constructor reference would link the adapter even where its client is absent. */
    private static Optional<RegistryAdapter> ifPresent(String type, Supplier<RegistryAdapter> adapter) {
        return isPresent(type) ? Optional.of(adapter.get()) : Optional.empty();
    }

    static boolean isPresent(String type) {
        return ClassUtils.isPresent(type, RegistryAdapters.class.getClassLoader());
    }
}
