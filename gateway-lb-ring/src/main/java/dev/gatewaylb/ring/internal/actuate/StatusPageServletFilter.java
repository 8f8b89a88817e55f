package dev.gatewaylb.ring.internal.actuate;

import jakarta.servlet.Filter;
import jakarta.servlet.FilterChain;
import jakarta.servlet.ServletException;
import jakarta.servlet.ServletRequest;
import jakarta.servlet.ServletResponse;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.actuate.endpoint.web.PathMappedEndpoints;
import org.springframework.http.HttpHeaders;

/** Redirects {@code ui/} to the status page, in a servlet container. */
public final class StatusPageServletFilter implements Filter {

    private final @Nullable String path;

    public StatusPageServletFilter(PathMappedEndpoints endpoints) {
        this.path = StatusPage.slashedPath(endpoints);
    }

    @Override
    public void doFilter(ServletRequest request, ServletResponse response, FilterChain chain)
            throws IOException, ServletException {
        if (request instanceof HttpServletRequest http
                && HiddenKeyServletFilter.path(http).equals(path)
                && response instanceof HttpServletResponse redirect) {
            // Not sendRedirect, which may make the address absolute.
            redirect.setStatus(HttpServletResponse.SC_FOUND);
            redirect.setHeader(HttpHeaders.LOCATION, StatusPage.WITHOUT_SLASH);
        } else {
            chain.doFilter(request, response);
        }
    }
}
