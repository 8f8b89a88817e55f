package dev.gatewaylb.ring.internal.actuate;

import dev.gatewaylb.ring.internal.http.Buffers;
import org.springframework.boot.actuate.endpoint.web.PathMappedEndpoints;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.core.io.buffer.DataBufferLimitException;
import org.springframework.core.io.buffer.DataBufferUtils;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpMethod;
import org.springframework.http.MediaType;
import org.springframework.http.server.reactive.ServerHttpRequest;
import org.springframework.http.server.reactive.ServerHttpRequestDecorator;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.util.MultiValueMap;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.WebFilter;
import org.springframework.web.server.WebFilterChain;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/**
 * Passes on a {@link HiddenKey} and checks a {@link DrainBody} in WebFlux. It has no order and so runs last: security sees
 * the request as it came.
 */
public final class HiddenKeyWebFilter implements WebFilter {

    private final HiddenKey hidden;

    public HiddenKeyWebFilter(PathMappedEndpoints endpoints) {
        this.hidden = new HiddenKey(endpoints);
    }

    @Override
    public Mono<Void> filter(ServerWebExchange exchange, WebFilterChain chain) {
        ServerHttpRequest request = exchange.getRequest();
        String method = request.getMethod().name();
        String path = request.getPath().pathWithinApplication().value();
        boolean drains = hidden.drains(method, path);
        if (!drains && !hidden.takesKey(method, path)) {
            return chain.filter(exchange);
        }
        HttpHeaders headers = request.getHeaders();
        return DataBufferUtils.join(request.getBody(), HiddenKey.LONGEST_BODY)
                .map(Buffers::take)
                .defaultIfEmpty(new byte[0])
                .onErrorMap(DataBufferLimitException.class, e -> HiddenKey.tooLong())
                .map(body -> drains
                        ? checked(exchange, body)
                        : withKey(request, HiddenKey.parameters(request.getQueryParams(), headers::getFirst, body)))
                .flatMap(next -> chain.filter(exchange.mutate().request(next).build()))
                .onErrorResume(Problem.class, problem -> refuse(exchange.getResponse(), problem));
    }

    private static ServerHttpRequest checked(ServerWebExchange exchange, byte[] body) {
        DrainBody.check(body);
        return new ServerHttpRequestDecorator(exchange.getRequest()) {
            @Override
            public Flux<DataBuffer> getBody() {
                return body.length == 0
                        ? Flux.empty()
                        : Flux.just(exchange.getResponse().bufferFactory().wrap(body));
            }
        };
    }

    private static ServerHttpRequest withKey(ServerHttpRequest request, MultiValueMap<String, String> parameters) {
        return new ServerHttpRequestDecorator(request) {
            @Override
            public HttpMethod getMethod() {
                return HttpMethod.valueOf(HiddenKey.passedAs(request.getMethod().name()));
            }

            @Override
            public MultiValueMap<String, String> getQueryParams() {
                return parameters;
            }

            @Override
            public Flux<DataBuffer> getBody() {
                return Flux.empty();
            }
        };
    }

    private static Mono<Void> refuse(ServerHttpResponse response, Problem problem) {
        response.setStatusCode(problem.status());
        response.getHeaders().setContentType(MediaType.APPLICATION_JSON);
        return response.writeWith(Mono.just(response.bufferFactory().wrap(HiddenKey.render(problem))));
    }
}
