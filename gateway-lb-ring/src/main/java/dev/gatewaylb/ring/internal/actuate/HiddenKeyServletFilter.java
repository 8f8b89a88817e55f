package dev.gatewaylb.ring.internal.actuate;

import jakarta.servlet.Filter;
import jakarta.servlet.FilterChain;
import jakarta.servlet.ServletException;
import jakarta.servlet.ServletRequest;
import jakarta.servlet.ServletResponse;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletRequestWrapper;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.springframework.boot.actuate.endpoint.web.PathMappedEndpoints;
import org.springframework.http.MediaType;

/** Passes on a {@link HiddenKey} to a servlet. It has no order and so runs last: security sees the request as it came. */
public final class HiddenKeyServletFilter implements Filter {

    private final HiddenKey hidden;

    public HiddenKeyServletFilter(PathMappedEndpoints endpoints) {
        this.hidden = new HiddenKey(endpoints);
    }

    @Override
    public void doFilter(ServletRequest request, ServletResponse response, FilterChain chain)
            throws IOException, ServletException {
        if (!(request instanceof HttpServletRequest http && hidden.explains(http.getMethod(), path(http)))) {
            chain.doFilter(request, response);
            return;
        }
        // A form that an earlier filter has read is in the parameters, and no longer in the body.
        byte[] body = http.getInputStream().readNBytes(HiddenKey.LONGEST_BODY + 1);
        Map<String, List<String>> query = new HashMap<>();
        http.getParameterMap().forEach((name, values) -> query.put(name, List.of(values)));
        try {
            chain.doFilter(asGet(http, HiddenKey.parameters(query, http::getHeader, body)), response);
        } catch (Problem problem) {
            ((HttpServletResponse) response).setStatus(problem.status().value());
            response.setContentType(MediaType.APPLICATION_JSON_VALUE);
            response.getOutputStream().write(HiddenKey.render(problem));
        }
    }

    /** Within the dispatcher servlet, wherever that is mapped. */
    private static String path(HttpServletRequest request) {
        return request.getPathInfo() != null ? request.getPathInfo() : request.getServletPath();
    }

    private static HttpServletRequest asGet(HttpServletRequest request, Map<String, List<String>> parameters) {
        Map<String, String[]> arrays = new HashMap<>();
        parameters.forEach((name, values) -> arrays.put(name, values.toArray(String[]::new)));
        return new HttpServletRequestWrapper(request) {
            @Override
            public String getMethod() {
                return "GET";
            }

            @Override
            public Map<String, String[]> getParameterMap() {
                return arrays;
            }
        };
    }
}
