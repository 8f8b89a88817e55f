package dev.gatewaylb.registries;

import static dev.gatewaylb.testing.Programs.freePort;

import dev.gatewaylb.testing.Programs;
import io.fabric8.kubernetes.api.model.EndpointAddress;
import io.fabric8.kubernetes.api.model.EndpointAddressBuilder;
import io.fabric8.kubernetes.api.model.EndpointSubsetBuilder;
import io.fabric8.kubernetes.api.model.EndpointsBuilder;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.ObjectMeta;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import io.fabric8.kubernetes.api.model.PodBuilder;
import io.fabric8.kubernetes.api.model.ServiceBuilder;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.ConfigBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import io.fabric8.kubernetes.client.dsl.NonDeletingOperation;
import io.kubernetes.client.openapi.ApiClient;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyPairGenerator;
import java.util.Base64;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;

/**
 * A kube-apiserver on etcd. No controller or kubelet runs, so this class writes the Endpoints that they would. An
 * instance is a pod, and its metadata are the pod's annotations.
 */
final class Kubernetes implements Registry {

    private static final String NAMESPACE = "default";
    private static final String VERSION_LABEL = "app.kubernetes.io/version";

    private final int port = freePort();
    private final String token = UUID.randomUUID().toString();
    private final Map<Instance, Boolean> readiness = new LinkedHashMap<>();
    private final Server etcd;
    private final Server apiServer;
    private final KubernetesClient client;

    Kubernetes(Path directory) throws IOException, GeneralSecurityException {
        String howToInstall = "micromamba install -c conda-forge etcd kubernetes-server";
        Path etcdProgram = Programs.require("etcd", howToInstall);
        Path apiServerProgram = Programs.require("kube-apiserver", howToInstall);

        String etcdUrl = "http://127.0.0.1:" + freePort();
        String peerUrl = "http://127.0.0.1:" + freePort();
        etcd = new Server(
                directory,
                List.of(
                        etcdProgram.toString(),
                        "--listen-client-urls=" + etcdUrl,
                        "--advertise-client-urls=" + etcdUrl,
                        "--listen-peer-urls=" + peerUrl,
                        "--initial-advertise-peer-urls=" + peerUrl,
                        "--initial-cluster=default=" + peerUrl));

        Files.writeString(directory.resolve("tokens.csv"), token + ",test,test,system:masters\n");
        Files.writeString(directory.resolve("accounts.key"), newPrivateKey());
        apiServer = new Server(
                directory,
                List.of(
                        apiServerProgram.toString(),
                        "--etcd-servers=" + etcdUrl,
                        "--bind-address=127.0.0.1",
                        "--advertise-address=127.0.0.1",
                        "--secure-port=" + port,
                        "--endpoint-reconciler-type=none",
                        "--cert-dir=.",
                        "--token-auth-file=tokens.csv",
                        "--service-account-issuer=" + url(),
                        "--service-account-key-file=accounts.key",
                        "--service-account-signing-key-file=accounts.key",
                        "--service-cluster-ip-range=198.51.100.0/24",
                        "--disable-admission-plugins=ServiceAccount"));

        client = new KubernetesClientBuilder()
                .withConfig(new ConfigBuilder(Config.empty())
                        .withMasterUrl(url())
                        .withOauthToken(token)
                        .withNamespace(NAMESPACE)
                        .withTrustCerts(true)
                        .withRequestRetryBackoffLimit(0)
                        .build())
                .build();
        awaitReady();
    }

    private void awaitReady() throws IOException {
        apiServer.awaitReady(() -> "ok".equals(client.raw("/readyz"))
                && client.namespaces().withName(NAMESPACE).get() != null);
    }

    void killApiServer() {
        apiServer.kill();
    }

    void restartApiServer() throws IOException {
        apiServer.start();
        awaitReady();
    }

    /** The official Java client. Left to itself, it would look for the developer's own cluster. */
    ApiClient javaClient() {
        return io.kubernetes.client.util.Config.fromToken(url(), token, false).setReadTimeout(0);
    }

    @Override
    public List<String> gatewayProperties() {
        return List.of(
                "gateway.ring.split.by=" + VERSION_LABEL,
                "spring.main.cloud-platform=kubernetes",
                "spring.cloud.kubernetes.client.master-url=" + url(),
                "spring.cloud.kubernetes.client.oauth-token=" + token,
                "spring.cloud.kubernetes.client.namespace=" + NAMESPACE,
                "spring.cloud.kubernetes.client.trust-certs=true",
                "spring.cloud.kubernetes.discovery.metadata.add-pod-annotations=${test.fetch-pods:true}",
                "spring.cloud.kubernetes.discovery.metadata.add-pod-labels=${test.fetch-pods:true}");
    }

    @Override
    public void register(Instance instance, Map<String, String> metadata) {
        apply(new ServiceBuilder()
                .withMetadata(named(instance.service()))
                .withNewSpec()
                .addNewPort()
                .withName("http")
                .withPort(instance.port())
                .endPort()
                .endSpec()
                .build());
        apply(new PodBuilder()
                .withNewMetadata()
                .withName(instance.name())
                .withAnnotations(metadata)
                .endMetadata()
                .withNewSpec()
                .addNewContainer()
                .withName("main")
                .withImage("never-pulled")
                .endContainer()
                .endSpec()
                .build());
        readiness.put(instance, true);
        writeEndpoints(instance);
    }

    @Override
    public void registerVersion(Instance instance, String version) {
        register(instance, Map.of());
        label(instance, VERSION_LABEL, version);
    }

    /** Kubernetes has readiness alone, so an operator takes a pod out of service with a label. */
    @Override
    public void setStatus(Instance instance, Status status) {
        label(instance, "ring-draining", Boolean.toString(status == Status.OUT_OF_SERVICE));
        readiness.put(instance, status != Status.UNHEALTHY);
        writeEndpoints(instance);
    }

    private void label(Instance instance, String key, String value) {
        client.pods()
                .withName(instance.name())
                .edit(pod -> new PodBuilder(pod)
                        .editMetadata()
                        .addToLabels(key, value)
                        .endMetadata()
                        .build());
    }

    @Override
    public void deregister(Instance instance) {
        readiness.remove(instance);
        writeEndpoints(instance);
    }

    @Override
    public void kill() {
        client.close();
        apiServer.kill();
        etcd.kill();
    }

    /** The pods of a service share one port, and so one subset. */
    private void writeEndpoints(Instance changed) {
        EndpointSubsetBuilder subset = new EndpointSubsetBuilder()
                .addNewPort()
                .withName("http")
                .withPort(changed.port())
                .endPort();
        readiness.forEach((instance, ready) -> {
            if (instance.service().equals(changed.service())) {
                EndpointAddress address = new EndpointAddressBuilder()
                        .withIp(instance.host())
                        .withNewTargetRef()
                        .withKind("Pod")
                        .withName(instance.name())
                        .endTargetRef()
                        .build();
                if (ready) {
                    subset.addToAddresses(address);
                } else {
                    subset.addToNotReadyAddresses(address);
                }
            }
        });
        boolean anyPod = subset.hasAddresses() || subset.hasNotReadyAddresses();
        client.resource(new EndpointsBuilder()
                        .withMetadata(named(changed.service()))
                        .withSubsets(anyPod ? List.of(subset.build()) : List.of())
                        .build())
                .createOr(NonDeletingOperation::update);
    }

    private void apply(HasMetadata resource) {
        client.resource(resource).forceConflicts().serverSideApply();
    }

    private String url() {
        return "https://127.0.0.1:" + port;
    }

    private static ObjectMeta named(String name) {
        return new ObjectMetaBuilder().withName(name).build();
    }

    private static String newPrivateKey() throws GeneralSecurityException {
        KeyPairGenerator generator = KeyPairGenerator.getInstance("RSA");
        generator.initialize(2048);
        byte[] key = generator.generateKeyPair().getPrivate().getEncoded();
        return "-----BEGIN PRIVATE KEY-----\n%s\n-----END PRIVATE KEY-----\n"
                .formatted(Base64.getMimeEncoder().encodeToString(key));
    }
}
