package dev.gatewaylb.ring.webmvc;

import org.jspecify.annotations.Nullable;
import org.springframework.web.servlet.function.ServerRequest;

/** Reads a key for the source {@code bean:NAME} in Gateway Server WebMVC, where NAME is this bean's name. */
@FunctionalInterface
public interface ServletKeyResolver {

    /** The request's key; null or blank if it has none. */
    @Nullable
    String resolve(ServerRequest request);
}
