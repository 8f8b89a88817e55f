package dev.gatewaylb.registries;

import java.nio.file.Path;

class ZooKeeperTest extends RegistryScenario<ZooKeeper> {

    @Override
    ZooKeeper startRegistry(Path directory) throws Exception {
        return new ZooKeeper(directory);
    }
}
