package com.example.shop;

import static com.github.tomakehurst.wiremock.client.WireMock.get;
import static com.github.tomakehurst.wiremock.client.WireMock.ok;
import static com.github.tomakehurst.wiremock.core.WireMockConfiguration.options;
import static org.assertj.core.api.Assertions.assertThat;

import com.github.tomakehurst.wiremock.junit5.WireMockExtension;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.boot.test.context.SpringBootTest.WebEnvironment;
import org.springframework.boot.test.web.server.LocalServerPort;
import org.springframework.test.context.DynamicPropertyRegistry;
import org.springframework.test.context.DynamicPropertySource;
import org.springframework.web.client.RestClient;

@SpringBootTest(webEnvironment = WebEnvironment.RANDOM_PORT)
class StickyCartTest {
    @RegisterExtension
    static final WireMockExtension a = backend(), b = backend();

    static WireMockExtension backend() {
        var loopback = options().bindAddress("127.0.0.1").dynamicPort();
        return WireMockExtension.newInstance().options(loopback).build();
    }

    @DynamicPropertySource
    static void registry(DynamicPropertyRegistry properties) {
        String cart = "spring.cloud.discovery.client.simple.instances.cart";
        properties.add(cart + "[0].uri", () -> "http://127.0.0.1:" + a.getPort());
        properties.add(cart + "[1].uri", () -> "http://127.0.0.1:" + b.getPort());
    }

    @Test
    void aUserStaysOnOneInstance(@LocalServerPort int port) {
        a.stubFor(get("/cart").willReturn(ok("a")));
        b.stubFor(get("/cart").willReturn(ok("b")));
        var request = RestClient.create()
                .get()
                .uri("http://127.0.0.1:" + port + "/cart")
                .header("X-User-Id", "ann");

        var answers = Stream.generate(() -> request.retrieve().body(String.class));

        assertThat(answers.limit(10).distinct()).singleElement().isIn("a", "b");
    }
}
