package dev.gatewaylb.ring.internal.store.peers;

import dev.gatewaylb.testing.FleetDrill;
import java.nio.file.Path;
import java.util.List;

class PeersDrill extends FleetDrill {

    @Override
    protected List<String> discovery(Path directory) {
        return List.of("gateway.ring.peers.addresses=127.0.0.1");
    }
}
