package dev.gatewaylb.integration.webmvc;

import dev.gatewaylb.testing.ProxyContract;

class ServletProxyTest extends ProxyContract {

    ServletProxyTest() {
        super("webmvc");
    }
}
