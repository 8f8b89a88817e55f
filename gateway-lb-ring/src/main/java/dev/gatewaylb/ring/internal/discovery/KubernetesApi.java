package dev.gatewaylb.ring.internal.discovery;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.http.HttpClient;
import io.fabric8.kubernetes.client.http.HttpRequest;
import io.fabric8.kubernetes.client.http.HttpResponse;
import io.kubernetes.client.openapi.ApiClient;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import okhttp3.OkHttpClient;
import okhttp3.Request;
import okhttp3.Response;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.loadbalancer.support.LoadBalancerClientFactory;
import org.springframework.util.StringUtils;

/**
 * Asks the API server whether it is ready, through the application's own client. An informer does not tell when it last
 * heard from the server, so this is the nearest sign of how old its list is.
 */
final class KubernetesApi {

    private static final Log LOG = LogFactory.getLog(KubernetesApi.class);
    private static final long TIMEOUT_SECONDS = 2;

    /** By client, so that all services share one request. */
    private static final Cache<Object, Boolean> READY = Caffeine.newBuilder()
            .weakKeys()
            .expireAfterWrite(Duration.ofSeconds(5))
            .build();

    private KubernetesApi() {}

    /** The probe blocks. With neither client there is nothing to ask, and it says yes. */
    static BooleanSupplier probe(String service, LoadBalancerClientFactory clients) {
        BooleanSupplier probe = null;
        if (RegistryAdapters.isPresent("io.kubernetes.client.openapi.ApiClient")) {
            probe = JavaClient.probe(service, clients);
        }
        if (probe == null && RegistryAdapters.isPresent("io.fabric8.kubernetes.client.KubernetesClient")) {
            probe = Fabric8.probe(service, clients);
        }
        return probe == null ? () -> true : probe;
    }

    /** A server that refuses the request for want of rights has still answered. */
    private static boolean isReady(Object client, Callable<Integer> status) {
        return READY.get(client, key -> {
            try {
                return status.call() < 500;
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
                return false;
            } catch (Exception e) {
                LOG.debug("The Kubernetes API server does not answer", e);
                return false;
            }
        });
    }

    private static String readyz(Object server) {
        return StringUtils.trimTrailingCharacter(server.toString(), '/') + "/readyz";
    }

    private static final class JavaClient {

        static @Nullable BooleanSupplier probe(String service, LoadBalancerClientFactory clients) {
            ApiClient client = clients.getInstance(service, ApiClient.class);
            return client == null ? null : () -> isReady(client, () -> status(client));
        }

        private static int status(ApiClient client) throws IOException {
            Request request =
                    new Request.Builder().url(readyz(client.getBasePath())).build();
            OkHttpClient http = client.getHttpClient()
                    .newBuilder()
                    .callTimeout(TIMEOUT_SECONDS, TimeUnit.SECONDS)
                    .build();
            try (Response response = http.newCall(request).execute()) {
                return response.code();
            }
        }
    }

    private static final class Fabric8 {

        static @Nullable BooleanSupplier probe(String service, LoadBalancerClientFactory clients) {
            KubernetesClient client = clients.getInstance(service, KubernetesClient.class);
            return client == null ? null : () -> isReady(client, () -> status(client));
        }

        private static int status(KubernetesClient client) throws Exception {
            HttpClient http = client.getHttpClient();
            HttpRequest request = http.newHttpRequestBuilder()
                    .uri(readyz(client.getMasterUrl()))
                    .build();
            CompletableFuture<HttpResponse<String>> response = http.sendAsync(request, String.class);
            try {
                return response.get(TIMEOUT_SECONDS, TimeUnit.SECONDS).code();
            } finally {
                // Else the client would go on retrying.
                response.cancel(true);
            }
        }
    }
}
