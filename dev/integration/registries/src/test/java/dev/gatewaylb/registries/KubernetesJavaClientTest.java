package dev.gatewaylb.registries;

import dev.gatewaylb.testing.TestGateway;

class KubernetesJavaClientTest extends KubernetesScenario {

    @Override
    TestGateway.Builder gateway(String... services) {
        return javaClientGateway(services);
    }
}
