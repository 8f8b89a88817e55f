package dev.gatewaylb.ring.internal.store.redis;

import dev.gatewaylb.testing.RedisServer;
import java.util.List;
import org.springframework.data.redis.connection.RedisStandaloneConfiguration;

class StandaloneTest extends LostPinsContract {

    @Override
    List<RedisServer> startNodes() {
        return List.of(RedisServer.start());
    }

    @Override
    RedisStandaloneConfiguration configuration() {
        return new RedisStandaloneConfiguration("127.0.0.1", nodes.get(0).port());
    }
}
