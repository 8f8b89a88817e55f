package dev.gatewaylb.registries;

import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.curator.framework.CuratorFramework;
import org.apache.curator.framework.CuratorFrameworkFactory;
import org.apache.curator.retry.RetryOneTime;
import org.apache.curator.test.InstanceSpec;
import org.apache.curator.test.TestingServer;
import org.apache.curator.x.discovery.ServiceInstance;
import org.apache.curator.x.discovery.UriSpec;
import org.apache.curator.x.discovery.details.JsonInstanceSerializer;
import org.springframework.cloud.zookeeper.discovery.ZookeeperInstance;
import org.springframework.cloud.zookeeper.support.StatusConstants;

/** A ZooKeeper server in this JVM, holding the nodes that Spring Cloud's instances write. */
final class ZooKeeper implements Registry {

    private final TestingServer server;
    private final CuratorFramework curator;

    ZooKeeper(Path directory) throws Exception {
        // It would open a second port, on every interface.
        System.setProperty("zookeeper.admin.enableServer", "false");
        Map<String, Object> loopback = Map.of("clientPortAddress", "127.0.0.1");
        server = new TestingServer(
                new InstanceSpec(directory.toFile(), -1, -1, -1, false, -1, -1, -1, loopback, "127.0.0.1"), true);
        curator = CuratorFrameworkFactory.newClient(server.getConnectString(), new RetryOneTime(100));
        curator.start();
    }

    @Override
    public List<String> gatewayProperties() {
        return List.of(
                "spring.cloud.zookeeper.enabled=true",
                "spring.cloud.zookeeper.connect-string=" + server.getConnectString(),
                // By default a read fails only after minutes of retries. This test must see the failure.
                "spring.cloud.zookeeper.max-retries=0",
                "spring.cloud.zookeeper.connection-timeout=1s");
    }

    @Override
    public void register(Instance instance, Map<String, String> metadata) throws Exception {
        ServiceInstance<ZookeeperInstance> node = ServiceInstance.<ZookeeperInstance>builder()
                .name(instance.service())
                .id(instance.name())
                .address(instance.host())
                .port(instance.port())
                .uriSpec(new UriSpec("{scheme}://{address}:{port}"))
                .payload(new ZookeeperInstance(instance.name(), instance.service(), new HashMap<>(metadata)))
                .build();
        byte[] json = new JsonInstanceSerializer<>(ZookeeperInstance.class).serialize(node);
        curator.create().orSetData().creatingParentsIfNeeded().forPath(path(instance), json);
    }

    @Override
    public void setStatus(Instance instance, Status status) throws Exception {
        register(
                instance,
                Map.of(StatusConstants.INSTANCE_STATUS_KEY, status == Status.UNHEALTHY ? "DOWN" : status.name()));
    }

    @Override
    public void deregister(Instance instance) throws Exception {
        curator.delete().forPath(path(instance));
    }

    @Override
    public void kill() throws IOException {
        curator.close();
        server.close();
    }

    private static String path(Instance instance) {
        return "/services/" + instance.service() + "/" + instance.name();
    }
}
