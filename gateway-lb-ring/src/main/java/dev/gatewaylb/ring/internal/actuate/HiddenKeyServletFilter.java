package dev.gatewaylb.ring.internal.actuate;

import jakarta.servlet.Filter;
import jakarta.servlet.FilterChain;
import jakarta.servlet.ReadListener;
import jakarta.servlet.ServletException;
import jakarta.servlet.ServletInputStream;
import jakarta.servlet.ServletRequest;
import jakarta.servlet.ServletResponse;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletRequestWrapper;
import jakarta.servlet.http.HttpServletResponse;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.springframework.boot.actuate.endpoint.web.PathMappedEndpoints;
import org.springframework.http.MediaType;

/**
 * Passes on a {@link HiddenKey} and checks a {@link DrainBody} for a servlet. It has no order and so runs last: security
 * sees the request as it came.
 */
public final class HiddenKeyServletFilter implements Filter {

    private final HiddenKey hidden;

    public HiddenKeyServletFilter(PathMappedEndpoints endpoints) {
        this.hidden = new HiddenKey(endpoints);
    }

    @Override
    public void doFilter(ServletRequest request, ServletResponse response, FilterChain chain)
            throws IOException, ServletException {
        if (!(request instanceof HttpServletRequest http
                && (drains(http) || hidden.takesKey(http.getMethod(), path(http))))) {
            chain.doFilter(request, response);
            return;
        }
        // A form that an earlier filter has read is in the parameters, and no longer in the body.
        byte[] body = http.getInputStream().readNBytes(HiddenKey.LONGEST_BODY + 1);
        Map<String, List<String>> query = new HashMap<>();
        http.getParameterMap().forEach((name, values) -> query.put(name, List.of(values)));
        try {
            chain.doFilter(
                    drains(http)
                            ? checked(http, body)
                            : withKey(http, HiddenKey.parameters(query, http::getHeader, body)),
                    response);
        } catch (Problem problem) {
            ((HttpServletResponse) response).setStatus(problem.status().value());
            response.setContentType(MediaType.APPLICATION_JSON_VALUE);
            response.getOutputStream().write(HiddenKey.render(problem));
        }
    }

    private boolean drains(HttpServletRequest request) {
        return hidden.drains(request.getMethod(), path(request));
    }

    /** Within the dispatcher servlet, wherever that is mapped. */
    static String path(HttpServletRequest request) {
        return request.getPathInfo() != null ? request.getPathInfo() : request.getServletPath();
    }

    private static HttpServletRequest checked(HttpServletRequest request, byte[] body) {
        DrainBody.check(body);
        ByteArrayInputStream bytes = new ByteArrayInputStream(body);
        ServletInputStream again = new ServletInputStream() {
            @Override
            public int read() {
                return bytes.read();
            }

            @Override
            public int read(byte[] into, int offset, int length) {
                return bytes.read(into, offset, length);
            }

            @Override
            public boolean isFinished() {
                return bytes.available() == 0;
            }

            @Override
            public boolean isReady() {
                return true;
            }

            @Override
            public void setReadListener(ReadListener listener) {
                throw new IllegalStateException("The body has been read");
            }
        };
        return new HttpServletRequestWrapper(request) {
            @Override
            public ServletInputStream getInputStream() {
                return again;
            }
        };
    }

    private static HttpServletRequest withKey(HttpServletRequest request, Map<String, List<String>> parameters) {
        Map<String, String[]> arrays = new HashMap<>();
        parameters.forEach((name, values) -> arrays.put(name, values.toArray(String[]::new)));
        return new HttpServletRequestWrapper(request) {
            @Override
            public String getMethod() {
                return HiddenKey.passedAs(request.getMethod());
            }

            @Override
            public Map<String, String[]> getParameterMap() {
                return arrays;
            }
        };
    }
}
