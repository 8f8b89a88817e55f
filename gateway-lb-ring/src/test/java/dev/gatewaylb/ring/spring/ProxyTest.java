package dev.gatewaylb.ring.spring;

import dev.gatewaylb.testing.ProxyContract;

class ProxyTest extends ProxyContract {

    ProxyTest() {
        super("webflux");
    }
}
