package dev.gatewaylb.integration.webmvc;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gatewaylb.testing.CookieTravelContract;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.springframework.context.annotation.Bean;
import org.springframework.security.web.header.HeaderWriterFilter;
import org.springframework.security.web.header.writers.CacheControlHeadersWriter;

class ServletCookieTravelTest extends CookieTravelContract {

    static final class Secured {

        @Bean
        HeaderWriterFilter securityHeaders() {
            return new HeaderWriterFilter(List.of(new CacheControlHeadersWriter()));
        }
    }

    ServletCookieTravelTest() {
        super(Fleet.ROUTES, Secured.class);
    }

    @Test
    void theCookieLeavesSpringSecuritysBanOnCachingInPlace() {
        assertThat(cacheControl()).singleElement().asString().contains("private", "no-store");
    }
}
