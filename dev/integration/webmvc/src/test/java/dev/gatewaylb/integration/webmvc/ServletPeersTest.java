package dev.gatewaylb.integration.webmvc;

import dev.gatewaylb.testing.Programs;
import dev.gatewaylb.testing.SharingContract;
import org.junit.jupiter.api.Tag;

@Tag("fleet")
class ServletPeersTest extends SharingContract {

    private final int[] ports = {Programs.freePort(), Programs.freePort()};

    @Override
    protected String mode() {
        return "peers";
    }

    @Override
    protected String routes() {
        return Fleet.ROUTES;
    }

    @Override
    protected String[] properties(int gateway) {
        return new String[] {
            "gateway.ring.peers.port=" + ports[gateway], "gateway.ring.peers.addresses=127.0.0.1:" + ports[1 - gateway]
        };
    }
}
