package dev.gatewaylb.ring.internal.stack.client;

import dev.gatewaylb.ring.internal.request.RingRequest;
import java.net.URI;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.cloud.client.ServiceInstance;

/**
 * An instance with the call that it was chosen for. It is the one thing that every client hands back, both when it
 * retries and when it reports an outcome.
 */
record ChosenInstance(ServiceInstance instance, RingRequest ring) implements ServiceInstance {

    @Override
    public @Nullable String getInstanceId() {
        return instance.getInstanceId();
    }

    @Override
    public String getServiceId() {
        return instance.getServiceId();
    }

    @Override
    public String getHost() {
        return instance.getHost();
    }

    @Override
    public int getPort() {
        return instance.getPort();
    }

    @Override
    public boolean isSecure() {
        return instance.isSecure();
    }

    @Override
    public URI getUri() {
        return instance.getUri();
    }

    @Override
    public Map<String, String> getMetadata() {
        return instance.getMetadata();
    }

    @Override
    public @Nullable String getScheme() {
        return instance.getScheme();
    }

    /** Without the call: Spring's metrics keep a gauge for each instance that is not equal to another. */
    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof ChosenInstance chosen && instance.equals(chosen.instance);
    }

    @Override
    public int hashCode() {
        return instance.hashCode();
    }

    @Override
    public String toString() {
        return instance.toString();
    }
}
