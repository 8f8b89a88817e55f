package dev.gatewaylb.ring.internal.store.redis;

import static dev.gatewaylb.ring.internal.store.redis.Replica.soon;
import static org.assertj.core.api.Assertions.assertThat;

import java.time.Instant;
import java.util.Set;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.Test;

class RedisDrainBoardTest extends ReplicasFixture {

    @Test
    void aDrainReachesRunningAndLaterGatewaysOfItsServiceAlone() {
        Replica first = replica();
        Replica second = replica();
        var own = watch(first, "cart");
        var others = watch(second, "cart");
        var otherService = watch(second, "car");

        assertThat(first.stores.drains().set("cart", "a b:1", true).join()).isTrue();

        assertThat(own.get()).containsExactly("a b:1");
        awaitDrained(others, "a b:1");
        awaitDrained(watch(replica(), "cart"), "a b:1");
        assertThat(otherService.get()).isEmpty();

        second.stores.drains().set("cart", "a b:1", false).join();
        awaitDrained(own);
    }

    @Test
    void aDrainOutlastsAnOutageAndIsRestored() {
        Replica replica = replica();
        var drained = watch(replica, "cart");
        replica.stores.drains().set("cart", "a", true).join();
        redis.kill();
        replica.awaitDown();
        assertThat(replica.stores.drains().set("cart", "a", false).join()).isFalse();
        redis.restart();
        redis.awaitReply("cart a", "HKEYS", LAYOUT.drains());
        assertThat(drained.get()).containsExactly("a");
    }

    @Test
    void onlyADrainOfAnInstanceThatIsStillThereIsRenewed() {
        Replica replica = replica();
        var drained = watch(replica, "cart");
        replica.stores.drains().set("cart", "a", true).join();
        replica.stores.drains().set("cart", "departed", true).join();
        long past = Instant.now().getEpochSecond() - 1;
        redis.call("HSET", LAYOUT.drains(), "cart a", past, "cart departed", past);
        awaitDrained(drained, "a");
    }

    @Test
    void withoutAStoreNothingIsShared() {
        Replica replica = replica();
        var drained = watch(replica, "cart");
        replica.stores.drains().set("cart", "a", true).join();
        replica.store.close();
        assertThat(drained.get()).isEmpty();
        assertThat(replica.stores.drains().set("cart", "b", true).join()).isFalse();
    }

    private static AtomicReference<Set<String>> watch(Replica replica, String service) {
        AtomicReference<Set<String>> drained = new AtomicReference<>(Set.of());
        replica.stores.drains().watch(service, instance -> !instance.equals("departed"), drained::set);
        return drained;
    }

    private static void awaitDrained(AtomicReference<Set<String>> drained, String... instances) {
        soon().untilAsserted(() -> assertThat(drained.get()).containsExactlyInAnyOrder(instances));
    }
}
