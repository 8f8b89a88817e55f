package dev.gatewaylb.ring.internal.discovery;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import com.alibaba.nacos.api.exception.NacosException;
import com.alibaba.nacos.api.naming.NamingService;
import com.alibaba.nacos.api.naming.pojo.Instance;
import com.alibaba.nacos.api.naming.utils.NamingUtils;
import com.alibaba.nacos.client.naming.remote.http.NamingHttpClientProxy;
import com.alibaba.nacos.client.naming.utils.UtilAndComs;
import com.alibaba.nacos.common.utils.JacksonUtils;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.DirectFieldAccessor;

/** Lists a service's instances, offline or not, over HTTP. Nacos 2 and 3 each have their own request for that. */
final class NacosAdminApi {
    private static final int NOT_FOUND = 404;
    private static final Set<Integer> NO_SUCH_API = Set.of(NOT_FOUND, 410, 501);

    record V2Answer(Page data) {}

    record Page(@Nullable List<Instance> instances) {}

    record V3Answer(List<Instance> data) {}

    private volatile boolean isV3;

    /** Blocks. Nacos 3 lists one cluster at a time, so it is asked only for these. */
    List<Instance> list(NamingService client, String service, String group, Set<String> clusters)
            throws NacosException {
        // The client's own transport has the servers, the namespace, TLS and the login. It has no getter.
        NamingHttpClientProxy http = (NamingHttpClientProxy)
                requireNonNull(new DirectFieldAccessor(client).getPropertyValue("clientProxy.httpClientProxy"));
        if (!isV3) {
            try {
                return fromV2(http, service, group);
            } catch (NacosException e) {
                if (!NO_SUCH_API.contains(e.getErrCode())) {
                    throw e;
                }
            }
        }
        List<Instance> instances = new ArrayList<>();
        for (String cluster : clusters) {
            instances.addAll(fromV3(http, service, group, cluster));
        }
        return instances;
    }

    private static List<Instance> fromV2(NamingHttpClientProxy http, String service, String group)
            throws NacosException {
        Map<String, String> query = Map.of(
                "serviceName", NamingUtils.getGroupedName(service, group),
                "pageNo", "1",
                "pageSize", Integer.toString(Integer.MAX_VALUE));
        Page page = get(http, "/v2/ns/catalog/instances", query, V2Answer.class).data();
        return requireNonNullElse(page.instances(), List.of());
    }

    private List<Instance> fromV3(NamingHttpClientProxy http, String service, String group, String cluster)
            throws NacosException {
        Map<String, String> query = Map.of("serviceName", service, "groupName", group, "clusterName", cluster);
        try {
            V3Answer answer = get(http, "/v3/admin/ns/instance/list", query, V3Answer.class);
            isV3 = true;
            return answer.data();
        } catch (NacosException e) {
            // That is its answer for a cluster whose last instance has left.
            if (isV3 && e.getErrCode() == NOT_FOUND) {
                return List.of();
            }
            throw e;
        }
    }

    private static <T> T get(NamingHttpClientProxy http, String path, Map<String, String> query, Class<T> type)
            throws NacosException {
        return JacksonUtils.toObj(http.reqApi(UtilAndComs.webContext + path, new HashMap<>(query), "GET"), type);
    }
}
