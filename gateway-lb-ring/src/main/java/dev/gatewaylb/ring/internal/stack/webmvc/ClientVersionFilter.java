package dev.gatewaylb.ring.internal.stack.webmvc;

import dev.gatewaylb.ring.internal.http.RingHeaders;
import jakarta.servlet.Filter;
import jakarta.servlet.FilterChain;
import jakarta.servlet.ServletException;
import jakarta.servlet.ServletRequest;
import jakarta.servlet.ServletResponse;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletRequestWrapper;
import java.io.IOException;
import java.util.Collections;
import java.util.Enumeration;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.core.Ordered;

/** Removes a client's own {@code Ring-Version} before all else, because a tracer would take that as baggage and pass it on. */
public final class ClientVersionFilter implements Filter, Ordered {

    @Override
    public void doFilter(ServletRequest request, ServletResponse response, FilterChain chain)
            throws IOException, ServletException {
        chain.doFilter(
                request instanceof HttpServletRequest sent
                                && RingHeaders.namesVersion(
                                        sent.getHeader(RingHeaders.VERSION),
                                        Collections.list(sent.getHeaders(RingHeaders.BAGGAGE)))
                        ? new Cleaned(sent)
                        : request,
                response);
    }

    @Override
    public int getOrder() {
        return HIGHEST_PRECEDENCE;
    }

    private static final class Cleaned extends HttpServletRequestWrapper {

        Cleaned(HttpServletRequest request) {
            super(request);
        }

        private List<String> values(String name) {
            return RingHeaders.withoutVersion(name, Collections.list(super.getHeaders(name)));
        }

        @Override
        public @Nullable String getHeader(String name) {
            return values(name).stream().findFirst().orElse(null);
        }

        @Override
        public Enumeration<String> getHeaders(String name) {
            return Collections.enumeration(values(name));
        }

        @Override
        public Enumeration<String> getHeaderNames() {
            return Collections.enumeration(Collections.list(super.getHeaderNames()).stream()
                    .filter(name -> !values(name).isEmpty())
                    .toList());
        }
    }
}
