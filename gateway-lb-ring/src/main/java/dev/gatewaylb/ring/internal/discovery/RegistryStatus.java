package dev.gatewaylb.ring.internal.discovery;

import java.util.Locale;
import java.util.Map;
import org.springframework.cloud.client.ServiceInstance;

/** What a registry itself says of an instance that it lists. Later constants are worse. */
enum RegistryStatus {
    UP,
    /** An operator took it out: it drains. */
    OUT_OF_SERVICE,
    /** It counts as not listed. */
    DOWN;

    private static final Getter EUREKA_INFO = new Getter("getInstanceInfo");
    private static final Getter ZOOKEEPER_NODE = new Getter("getServiceInstance");
    private static final Getter CONSUL_HEALTH = new Getter("getHealthService");
    private static final Getter CHECKS = new Getter("getChecks");
    private static final Getter CHECK_ID = new Getter("getCheckId");
    private static final Getter STATUS = new Getter("getStatus");

    /** Kubernetes needs no case: its client lists only ready pods. */
    static RegistryStatus of(ServiceInstance instance) {
        Object eureka = EUREKA_INFO.of(instance);
        if (eureka != null) {
            return named(STATUS.text(eureka));
        }
        Map<String, String> metadata = instance.getMetadata();
        if (metadata != null && ZOOKEEPER_NODE.of(instance) != null) {
            String status = metadata.get("instance_status");
            return status == null ? UP : named(status);
        }
        RegistryStatus worst = UP;
        for (Object check : CHECKS.all(CONSUL_HEALTH.of(instance))) {
            RegistryStatus standing = ofConsulCheck(check);
            worst = standing.compareTo(worst) > 0 ? standing : worst;
        }
        return worst;
    }

    /** Consul shows maintenance mode as a critical check with a reserved id. */
    private static RegistryStatus ofConsulCheck(Object check) {
        if (!STATUS.text(check).equalsIgnoreCase("critical")) {
            return UP;
        }
        String id = CHECK_ID.text(check);
        return id.equals("_node_maintenance") || id.startsWith("_service_maintenance:") ? OUT_OF_SERVICE : DOWN;
    }

    private static RegistryStatus named(String status) {
        return switch (status.strip().toUpperCase(Locale.ROOT)) {
            case "", "UP" -> UP;
            case "OUT_OF_SERVICE" -> OUT_OF_SERVICE;
            default -> DOWN;
        };
    }
}
