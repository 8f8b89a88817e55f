package dev.gatewaylb.benchmarks;

import com.dynatrace.hash4j.hashing.Hasher64;
import com.dynatrace.hash4j.hashing.Hashing;
import com.linecorp.armeria.common.loadbalancer.LoadBalancer;
import java.lang.reflect.Proxy;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.function.Function;
import net.spy.memcached.DefaultHashAlgorithm;
import net.spy.memcached.KetamaNodeLocator;
import net.spy.memcached.MemcachedNode;
import org.apache.dubbo.common.URL;
import org.apache.dubbo.rpc.Invocation;
import org.apache.dubbo.rpc.Invoker;
import org.apache.dubbo.rpc.Result;
import org.apache.dubbo.rpc.RpcInvocation;
import org.apache.dubbo.rpc.cluster.loadbalance.ConsistentHashLoadBalance;

/** Other libraries' mappings from a key to an instance, with their default settings. None opens a connection. */
final class Peers {

    static final Hasher64 XXH3 = Hashing.xxh3_64();

    private Peers() {}

    /** For one thread: it reuses one invocation, so that Dubbo is not charged for making them. */
    @SuppressWarnings("deprecation") // The other constructors need a running Dubbo application.
    static Function<String, Object> dubbo(List<String> addresses) {
        List<Invoker<Object>> invokers = addresses.stream()
                .<Invoker<Object>>map(address -> new IdleInvoker(URL.valueOf("dubbo://" + address + "/cart")))
                .toList();
        URL url = invokers.get(0).getUrl();
        Object[] arguments = new Object[1];
        RpcInvocation invocation = new RpcInvocation();
        invocation.setMethodName("get");
        invocation.setArguments(arguments);
        ConsistentHashLoadBalance balancer = new ConsistentHashLoadBalance();
        return key -> {
            arguments[0] = key;
            return balancer.select(invokers, url, invocation);
        };
    }

    static Function<String, Object> ketama(List<String> addresses) {
        List<MemcachedNode> nodes = addresses.stream().map(Peers::memcachedNode).toList();
        return new KetamaNodeLocator(nodes, DefaultHashAlgorithm.KETAMA_HASH)::getPrimary;
    }

    static Function<String, Object> armeria(List<String> addresses) {
        LoadBalancer<String, String> balancer = LoadBalancer.ofSticky(addresses, XXH3::hashCharsToLong);
        return balancer::pick;
    }

    private static MemcachedNode memcachedNode(String address) {
        String[] parts = address.split(":", 2);
        InetSocketAddress socket = new InetSocketAddress(parts[0], Integer.parseInt(parts[1]));
        return (MemcachedNode) Proxy.newProxyInstance(
                Peers.class.getClassLoader(),
                new Class<?>[] {MemcachedNode.class},
                (proxy, method, args) -> switch (method.getName()) {
                    case "getSocketAddress" -> socket;
                    case "hashCode" -> System.identityHashCode(proxy);
                    case "equals" -> proxy == args[0];
                    case "toString" -> address;
                    default -> throw new UnsupportedOperationException(method.getName());
                });
    }

    private static final class IdleInvoker implements Invoker<Object> {

        private final URL url;

        IdleInvoker(URL url) {
            this.url = url;
        }

        @Override
        public URL getUrl() {
            return url;
        }

        @Override
        public Class<Object> getInterface() {
            return Object.class;
        }

        @Override
        public boolean isAvailable() {
            return true;
        }

        @Override
        public Result invoke(Invocation invocation) {
            throw new UnsupportedOperationException("Only selection is measured");
        }

        @Override
        public void destroy() {}
    }
}
