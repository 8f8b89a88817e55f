package dev.gatewaylb.backends;

import dev.gatewaylb.testing.SecurityContract;
import org.springframework.context.annotation.Bean;
import org.springframework.core.annotation.Order;
import org.springframework.security.config.web.server.ServerHttpSecurity;
import org.springframework.security.web.server.SecurityWebFilterChain;
import org.springframework.security.web.server.util.matcher.ServerWebExchangeMatchers;

class SecurityTest extends SecurityContract {

    static final class Open {
        @Bean
        @Order(0)
        SecurityWebFilterChain anyone(ServerHttpSecurity http) {
            return http.securityMatcher(ServerWebExchangeMatchers.pathMatchers("/open/**"))
                    .build();
        }
    }

    SecurityTest() throws Exception {
        super("webflux", "GatewaySecurity", Open.class);
    }
}
