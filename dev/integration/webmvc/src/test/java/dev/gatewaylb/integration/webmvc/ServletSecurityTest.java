package dev.gatewaylb.integration.webmvc;

import dev.gatewaylb.testing.SecurityContract;
import org.springframework.context.annotation.Bean;
import org.springframework.core.annotation.Order;
import org.springframework.security.config.annotation.web.builders.HttpSecurity;
import org.springframework.security.web.SecurityFilterChain;

class ServletSecurityTest extends SecurityContract {

    static final class Open {
        @Bean
        @Order(0)
        SecurityFilterChain anyone(HttpSecurity http) throws Exception {
            return http.securityMatcher("/open/**").build();
        }
    }

    ServletSecurityTest() throws Exception {
        super("webmvc", "ServletGatewaySecurity", Open.class);
    }
}
