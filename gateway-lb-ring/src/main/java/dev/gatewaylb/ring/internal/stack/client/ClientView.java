package dev.gatewaylb.ring.internal.stack.client;

import dev.gatewaylb.ring.internal.http.RequestView;
import java.net.URI;
import java.util.Objects;
import org.springframework.cloud.client.loadbalancer.RequestData;
import org.springframework.http.HttpHeaders;
import org.springframework.util.MultiValueMap;

/** A client's call. {@link ClientArguments} refuses the key sources that it has no value for. */
record ClientView(RequestData request) implements RequestView {

    @Override
    public String method() {
        return request.getHttpMethod().name();
    }

    /** WebClient keeps cookies apart from the header. They go last, since other clients' are badly parsed from it. */
    @Override
    public HttpHeaders headers() {
        MultiValueMap<String, String> cookies = request.getCookies();
        if (cookies == null || cookies.isEmpty()) {
            return request.getHeaders();
        }
        HttpHeaders headers = new HttpHeaders();
        request.getHeaders().forEach((name, values) -> values.forEach(value -> headers.add(name, value)));
        cookies.forEach((name, values) -> values.forEach(value -> headers.add(HttpHeaders.COOKIE, name + '=' + value)));
        return headers;
    }

    @Override
    public URI uri() {
        return request.getUrl();
    }

    @Override
    public String originalPath() {
        String path = Objects.toString(uri().getRawPath(), "");
        return path.isEmpty() ? "/" : path;
    }

    @Override
    public boolean isOwnCall() {
        return true;
    }

    /** Spring reports no end for a call that is cancelled. */
    @Override
    public boolean endIsSeen() {
        return false;
    }
}
