package com.example.gateway;

import static org.springframework.security.config.Customizer.withDefaults;

import org.springframework.beans.factory.annotation.Value;
// On Boot 3.5: org.springframework.boot.actuate.autoconfigure.security.reactive.EndpointRequest
import org.springframework.boot.security.autoconfigure.actuate.web.reactive.EndpointRequest;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.annotation.Order;
import org.springframework.security.config.web.server.SecurityWebFiltersOrder;
import org.springframework.security.config.web.server.ServerHttpSecurity;
import org.springframework.security.core.userdetails.MapReactiveUserDetailsService;
import org.springframework.security.core.userdetails.User;
import org.springframework.security.web.server.SecurityWebFilterChain;
import org.springframework.security.web.server.csrf.CookieServerCsrfTokenRepository;
import org.springframework.security.web.server.csrf.CsrfToken;
import org.springframework.security.web.server.csrf.ServerCsrfTokenRequestAttributeHandler;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.WebFilterChain;
import reactor.core.publisher.Mono;

/** Spring Security for the reactive gateway. It goes with security.yml. */
@Configuration(proxyBeanMethods = false)
public class GatewaySecurity {

    /** All of Actuator. No customer's token counts here. */
    @Bean
    @Order(1)
    SecurityWebFilterChain operators(ServerHttpSecurity http) {
        return http.securityMatcher(EndpointRequest.toAnyEndpoint())
                .authorizeExchange(requests -> requests
                        .matchers(EndpointRequest.to("health")).permitAll()
                        .anyExchange().hasRole("OPERATOR"))
                .httpBasic(withDefaults())
                // The page reads the XSRF-TOKEN cookie, and sends its value in X-XSRF-TOKEN.
                .csrf(csrf -> csrf
                        .csrfTokenRepository(CookieServerCsrfTokenRepository.withHttpOnlyFalse())
                        .csrfTokenRequestHandler(new ServerCsrfTokenRequestAttributeHandler()))
                .addFilterAfter(GatewaySecurity::setCsrfCookie, SecurityWebFiltersOrder.CSRF)
                .build();
    }

    /** Spring Security sets the cookie only once somebody asks for the token. */
    private static Mono<Void> setCsrfCookie(ServerWebExchange exchange, WebFilterChain chain) {
        Mono<CsrfToken> token = exchange.getRequiredAttribute(CsrfToken.class.getName());
        return token.then(chain.filter(exchange));
    }

    /** The gateway's routes. */
    @Bean
    @Order(2)
    SecurityWebFilterChain customers(ServerHttpSecurity http) {
        return http.authorizeExchange(requests -> requests.anyExchange().authenticated())
                .oauth2ResourceServer(server -> server.jwt(withDefaults()))
                .build();
    }

    /** Stands in for your own directory of operators. */
    @Bean
    MapReactiveUserDetailsService operatorAccounts(@Value("${operator.password}") String hash) {
        return new MapReactiveUserDetailsService(
                User.withUsername("operator").password(hash).roles("OPERATOR").build());
    }
}
