package com.example.gateway;

import static org.springframework.security.config.Customizer.withDefaults;

import jakarta.servlet.DispatcherType;
import org.springframework.beans.factory.annotation.Value;
// On Boot 3.5: org.springframework.boot.actuate.autoconfigure.security.servlet.EndpointRequest
import org.springframework.boot.security.autoconfigure.actuate.web.servlet.EndpointRequest;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.annotation.Order;
import org.springframework.security.config.annotation.web.builders.HttpSecurity;
import org.springframework.security.core.userdetails.User;
import org.springframework.security.provisioning.InMemoryUserDetailsManager;
import org.springframework.security.web.SecurityFilterChain;
import org.springframework.security.web.csrf.CookieCsrfTokenRepository;
import org.springframework.security.web.csrf.CsrfTokenRequestAttributeHandler;

/** Spring Security for Gateway Server WebMVC. It goes with security.yml, with webmvc in place of webflux. */
@Configuration(proxyBeanMethods = false)
public class ServletGatewaySecurity {

    /** All of Actuator. No customer's token counts here. */
    @Bean
    @Order(1)
    SecurityFilterChain operators(HttpSecurity http) throws Exception {
        CsrfTokenRequestAttributeHandler tokens = new CsrfTokenRequestAttributeHandler();
        // Sets the cookie at once, and not only when somebody asks for the token.
        tokens.setCsrfRequestAttributeName(null);
        return http.securityMatcher(EndpointRequest.toAnyEndpoint())
                .authorizeHttpRequests(requests -> requests
                        .requestMatchers(EndpointRequest.to("health")).permitAll()
                        .anyRequest().hasRole("OPERATOR"))
                .httpBasic(withDefaults())
                // The page reads the XSRF-TOKEN cookie, and sends its value in X-XSRF-TOKEN.
                .csrf(csrf -> csrf
                        .csrfTokenRepository(CookieCsrfTokenRepository.withHttpOnlyFalse())
                        .csrfTokenRequestHandler(tokens))
                .build();
    }

    /** The gateway's routes. */
    @Bean
    @Order(2)
    SecurityFilterChain customers(HttpSecurity http) throws Exception {
        return http.authorizeHttpRequests(requests -> requests
                        // Or an operator's error would become a request for a token.
                        .dispatcherTypeMatchers(DispatcherType.ERROR).permitAll()
                        .anyRequest().authenticated())
                .oauth2ResourceServer(server -> server.jwt(withDefaults()))
                .build();
    }

    /** Stands in for your own directory of operators. */
    @Bean
    InMemoryUserDetailsManager operatorAccounts(@Value("${operator.password}") String hash) {
        return new InMemoryUserDetailsManager(
                User.withUsername("operator").password(hash).roles("OPERATOR").build());
    }
}
