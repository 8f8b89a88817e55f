package dev.gatewaylb.integration.webmvc;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gatewaylb.ring.RingOptions;
import dev.gatewaylb.ring.webmvc.RingHandlerFunctions;
import dev.gatewaylb.testing.SessionBackend;
import dev.gatewaylb.testing.SessionIdContract;
import dev.gatewaylb.testing.TestGateway;
import dev.gatewaylb.testing.User;
import java.util.Base64;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.springframework.cloud.gateway.server.mvc.filter.AfterFilterFunctions;
import org.springframework.cloud.gateway.server.mvc.handler.GatewayRouterFunctions;
import org.springframework.context.annotation.Bean;
import org.springframework.web.servlet.function.RouterFunction;
import org.springframework.web.servlet.function.ServerResponse;

class ServletSessionIdTest extends SessionIdContract {

    ServletSessionIdTest() {
        super(Fleet.ROUTES);
    }

    static final class Modifying {

        @Bean
        RouterFunction<ServerResponse> modified() {
            RingOptions options = RingOptions.defaults().learnCookie("SID").sticky(RingOptions.Mode.SEALED_ID);
            return GatewayRouterFunctions.route("modified")
                    .GET("/modified", RingHandlerFunctions.ring("modified", options))
                    .after(AfterFilterFunctions.modifyResponseBody(
                            String.class, String.class, null, (request, response, body) -> body + "!"))
                    .build();
        }
    }

    @Test
    void aFilterStillModifiesTheBodyOfASealedSession() {
        try (SessionBackend backend = new SessionBackend("A");
                TestGateway gateway = TestGateway.of(
                                "gateway.ring.secrets: " + Base64.getEncoder().encodeToString(new byte[32]))
                        .sources(Modifying.class)
                        .service("modified", backend.instance())
                        .start()) {
            User user = new User("u");

            assertThat(List.of(user.visit(gateway, "/modified"), user.visit(gateway, "/modified")))
                    .containsOnly("A!");
            assertThat(backend.lost()).isZero();
        }
    }
}
