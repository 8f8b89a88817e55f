package dev.gatewaylb.ring.internal.stack.webmvc;

import dev.gatewaylb.ring.internal.http.RingHeaders;
import dev.gatewaylb.ring.internal.request.RingRequest;
import org.springframework.cloud.gateway.server.mvc.filter.HttpHeadersFilter;
import org.springframework.core.Ordered;
import org.springframework.http.HttpHeaders;
import org.springframework.web.servlet.function.ServerRequest;

/** Sets {@code Ring-Version} for a backend, after all other filters of headers. */
public final class ServletVersionFilter implements HttpHeadersFilter.RequestHttpHeadersFilter, Ordered {

    @Override
    public HttpHeaders apply(HttpHeaders headers, ServerRequest request) {
        return RingHeaders.withVersion(
                headers,
                request.attributes().get(RingRequest.ATTRIBUTE) instanceof RingRequest ring
                        ? ring.instanceVersion()
                        : null);
    }

    @Override
    public int getOrder() {
        return LOWEST_PRECEDENCE;
    }
}
