package dev.gatewaylb.registries;

import java.util.List;
import java.util.Locale;
import java.util.Map;

/** A registry on loopback, driven through its own API as an instance or an operator would. */
interface Registry {

    /** What an operator or the registry itself says of an instance, apart from its metadata. */
    enum Status {
        UP,
        OUT_OF_SERVICE,
        UNHEALTHY
    }

    record Instance(String service, String backend, String host, int port) {

        /** The registry's own id for it. */
        String name() {
            return service + '-' + backend.toLowerCase(Locale.ROOT);
        }
    }

    /** What a gateway sets to use this registry, and to follow it quickly. */
    List<String> gatewayProperties();

    /** Registers the instance, or replaces its metadata. */
    void register(Instance instance, Map<String, String> metadata) throws Exception;

    /** Registers the instance with a version, as this registry's users would. */
    default void registerVersion(Instance instance, String version) throws Exception {
        register(instance, Map.of("version", version));
    }

    void setStatus(Instance instance, Status status) throws Exception;

    void deregister(Instance instance) throws Exception;

    /** Ends the registry without notice. Calling it again does nothing. */
    void kill() throws Exception;
}
