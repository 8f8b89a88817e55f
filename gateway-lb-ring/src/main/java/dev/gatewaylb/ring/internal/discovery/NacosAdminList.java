package dev.gatewaylb.ring.internal.discovery;

import com.alibaba.nacos.api.exception.NacosException;
import com.alibaba.nacos.api.naming.NamingService;
import com.alibaba.nacos.api.naming.pojo.Instance;
import dev.gatewaylb.ring.internal.Printable;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import reactor.core.scheduler.Schedulers;

/**
 * One service's instances as the admin API last listed them. To its clients, Nacos shows an instance that is offline as
 * if it had deregistered, and only this list tells the two apart. A gateway may have no access to it.
 */
final class NacosAdminList {
    private static final Log LOG = LogFactory.getLog(NacosAdminList.class);

    /** The client's own timeouts add up to minutes, and a port that a firewall hides must not fail the read. */
    private static final Duration WAIT = Duration.ofSeconds(2);

    private final String service;
    private final NacosAdminApi api = new NacosAdminApi();
    private List<Instance> instances = List.of();
    private @Nullable Future<List<Instance>> call;

    /** By address, those that were online since the last call ended. One that goes keeps its place until the next ends. */
    private final Map<String, Instance> recent = new HashMap<>();

    /** The addresses that were online when the last call failed; null if it did not. */
    private @Nullable Set<String> failedWith;

    NacosAdminList(String service) {
        this.service = service;
    }

    Stream<Instance> instances() {
        return Stream.concat(recent.values().stream(), instances.stream());
    }

    /** Blocks. Returns false if it keeps an older list, so that no session moves for want of an answer. */
    boolean renew(NamingService client, String group, List<Instance> online) {
        Set<String> addresses = each(online.stream(), Instance::toInetAddr);
        online.forEach(each -> recent.put(each.toInetAddr(), each));
        if (call == null) {
            // A gateway that has no access asks again only when the answer could matter.
            if (instances.isEmpty() && addresses.equals(failedWith)) {
                return true;
            }
            Set<String> clusters = each(Stream.concat(online.stream(), instances.stream()), Instance::getClusterName);
            FutureTask<List<Instance>> task = new FutureTask<>(() -> api.list(client, service, group, clusters));
            Schedulers.boundedElastic().schedule(task);
            call = task;
        }
        try {
            instances = call.get(WAIT.toMillis(), TimeUnit.MILLISECONDS);
            failedWith = null;
        } catch (ExecutionException e) {
            if (failedWith == null) {
                warn(e.getCause());
            }
            failedWith = addresses;
        } catch (TimeoutException e) {
            LOG.debug("Nacos's admin API is slow. The next read takes its answer.", e);
            return instances.isEmpty();
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            return false;
        }
        call = null;
        recent.keySet().retainAll(addresses);
        return failedWith == null || instances.isEmpty();
    }

    private void warn(@Nullable Throwable cause) {
        // Nacos's messages can quote the request, and so its access token.
        String why = cause instanceof NacosException nacos ? "error " + nacos.getErrCode() : Printable.of(cause);
        String effect = instances.isEmpty()
                ? "An instance that is taken offline loses its sessions; a weight of 0 still drains."
                : "Instances that leave keep their sessions for as long as they answer.";
        LOG.warn("Nacos's admin API does not list service " + Printable.of(service) + " (" + why + "). " + effect
                + " Let the gateway reach Nacos's HTTP port, and set spring.cloud.nacos.username and password to a"
                + " user who may read the service.");
    }

    private static Set<String> each(Stream<Instance> instances, Function<Instance, String> property) {
        return instances.map(property).collect(Collectors.toSet());
    }
}
