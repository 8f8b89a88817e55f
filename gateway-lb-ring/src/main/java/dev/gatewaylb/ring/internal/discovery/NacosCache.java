package dev.gatewaylb.ring.internal.discovery;

import com.alibaba.cloud.nacos.NacosDiscoveryProperties;
import com.alibaba.cloud.nacos.NacosServiceInstance;
import com.alibaba.cloud.nacos.NacosServiceManager;
import com.alibaba.nacos.api.exception.NacosException;
import com.alibaba.nacos.api.naming.NamingService;
import com.alibaba.nacos.api.naming.listener.EventListener;
import com.alibaba.nacos.api.naming.pojo.Instance;
import dev.gatewaylb.ring.internal.cluster.Service;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.client.ServiceInstance;
import reactor.core.Disposable;
import reactor.core.Disposables;
import reactor.core.scheduler.Schedulers;

/**
 * One service in the Nacos client's cache, which answers while the server is down. So each read also asks the server
 * itself. That dates the answer, and finds the instances that the client leaves out, which must keep their sessions.
 */
final class NacosCache implements RegistryAdapter.Corrector {
    private static final Log LOG = LogFactory.getLog(NacosCache.class);

    private final Service service;
    private final NacosServiceManager manager;
    private final NacosDiscoveryProperties properties;
    private final NacosAdminList adminList;
    private final Disposable.Swap subscription = Disposables.swap();
    private volatile Runnable onChange = () -> {};
    private @Nullable NamingService followed;
    private List<Instance> online = List.of();
    private long answeredAt;

    NacosCache(Service service, NacosServiceManager manager, NacosDiscoveryProperties properties) {
        this.service = service;
        this.manager = manager;
        this.properties = properties;
        this.adminList = new NacosAdminList(service.id());
    }

    @Override
    public Disposable onChange(Runnable action) {
        onChange = action;
        return subscription;
    }

    @Override
    public synchronized Answer correct(Answer answer) {
        List<ServiceInstance> listed = answer.instances();
        if (!listed.isEmpty() && listed.stream().noneMatch(NacosServiceInstance.class::isInstance)) {
            return answer;
        }
        boolean current = askServer();
        if (current) {
            answeredAt = answer.answeredAt();
        } else if (listed.isEmpty()) {
            // The reactive client reports a failure as an empty list.
            throw new IllegalStateException("Nacos does not answer");
        }
        return new Answer(withTheHidden(listed), answeredAt, !current);
    }

    private boolean askServer() {
        // A refresh can put a new client behind the manager.
        NamingService client = manager.getNamingService();
        String group = properties.getGroup();
        try {
            follow(client, group);
            online = client.getAllInstances(service.id(), group, /* subscribe= */ false);
        } catch (NacosException e) {
            LOG.debug("Nacos does not answer", e);
            return false;
        }
        return adminList.renew(client, group, online);
    }

    private void follow(NamingService client, String group) throws NacosException {
        if (client.equals(followed)) {
            return;
        }
        followed = client;
        EventListener listener = event -> onChange.run();
        try {
            // If this fails, the client keeps the listener and subscribes once it can.
            client.subscribe(service.id(), group, listener);
        } finally {
            subscription.replace(
                    () -> Schedulers.boundedElastic().schedule(() -> unsubscribe(client, group, listener)));
        }
    }

    private void unsubscribe(NamingService client, String group, EventListener listener) {
        try {
            client.unsubscribe(service.id(), group, listener);
        } catch (NacosException e) {
            LOG.debug("Nacos was not told that a subscription has ended", e);
        }
    }

    /** Not only those that are offline or weigh 0: one that has just come back is not yet in the cache either. */
    private List<ServiceInstance> withTheHidden(List<ServiceInstance> listed) {
        List<ServiceInstance> all = new ArrayList<>(listed);
        Set<String> addresses = new HashSet<>();
        listed.forEach(each -> addresses.add(RegisteredInstance.address(each)));
        for (Instance each :
                Stream.concat(online.stream(), adminList.instances()).toList()) {
            if (addresses.add(each.toInetAddr())) {
                all.add(NacosAdapter.hidden(each, service.id()));
            }
        }
        return all;
    }
}
