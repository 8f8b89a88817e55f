package dev.gatewaylb.ring.internal.store.redis;

import static dev.gatewaylb.ring.internal.store.redis.Follower.OPEN_ENDED;
import static dev.gatewaylb.ring.internal.store.redis.GatewayPins.soon;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.gatewaylb.ring.internal.store.DrainBoard.Times;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;

class RedisDrainBoardTest extends ReplicasFixture {
    static final Times TEN_MINUTES = new Times(1_893_456_000_000L, 1_893_456_600_000L);

    /** In step with Redis, so that times reach it as they are. */
    @Override
    GatewayPins replica() {
        return replica(PATIENT, Clock.systemUTC());
    }

    @Test
    void aGatewayWithASlowClockBringsNoDrainForward() {
        Clock slow = Clock.offset(Clock.systemUTC(), Duration.ofMinutes(-10));
        Follower right = new Follower(replica(), "cart");
        Follower wrong = new Follower(replica(PATIENT, slow), "cart");
        long now = Instant.now().toEpochMilli();
        Times asked = new Times(now - 600_000, now - 300_000);

        wrong.seen = Map.of("b", asked.began());
        wrong.drain("a", asked);

        assertThat(wrong.drained).containsValue(asked);
        soon().until(() -> right.drained.containsKey("a"));
        assertThat(right.drained.get("a").deadline()).isCloseTo(now + 300_000, within(30_000L));
        assertThat(right.earliest.get("b")).isCloseTo(now, within(30_000L));
    }

    @Test
    void aSlowAnswerIsNotTakenForAWrongClock() {
        assertThat(ClockOffset.NONE.corrected(9_000, 0, 9_001)).isEqualTo(ClockOffset.NONE);
        assertThat(ClockOffset.NONE.corrected(9_000, 0, 1).millis()).isEqualTo(8_999);
        assertThat(ClockOffset.NONE.corrected(0, 9_000, 9_001).millis()).isEqualTo(-9_000);
    }

    @Test
    void aDrainReachesRunningAndLaterGatewaysOfItsServiceAlone() {
        GatewayPins second = replica();
        Follower own = new Follower(replica(), "cart");
        Follower other = new Follower(second, "cart");
        Follower otherService = new Follower(second, "car");

        assertThat(own.drain("a b:1", TEN_MINUTES)).isTrue();

        assertThat(own.drained).isEqualTo(Map.of("a b:1", TEN_MINUTES));
        soon().until(() -> other.drained.equals(own.drained));
        assertThat(new Follower(replica(), "cart").drained).isEqualTo(own.drained);
        assertThat(otherService.drained).isEmpty();

        other.drain("a b:1", OPEN_ENDED);
        assertThat(other.drained).as("a repeat keeps the deadline").containsValue(TEN_MINUTES);
        other.drain("a b:1", new Times(5, 6));
        assertThat(other.drained).containsValue(new Times(5, 6));

        second.stores.drains().undrain("cart", "a b:1").join();
        soon().until(() -> own.drained.isEmpty());
    }

    @Test
    void aDrainOutlastsAnOutageAndIsRestoredWithItsDeadline() {
        GatewayPins replica = replica();
        Follower follower = new Follower(replica, "cart");
        follower.drain("a", TEN_MINUTES);

        redis.kill();
        replica.awaitDown();
        assertThat(replica.stores.drains().undrain("cart", "a").join()).isFalse();
        redis.restart();

        redis.awaitReply("cart a", "HKEYS", LAYOUT.drains());
        assertThat(redis.call("HGETALL", "ring:v1:{ring:v1:drains}:times"))
                .containsExactly("operator cart a", "1893456000000 1893456600000");
        assertThat(follower.drained).isEqualTo(Map.of("a", TEN_MINUTES));
    }

    @Test
    void onlyADrainOfAnInstanceThatIsStillThereIsRenewed() {
        Follower follower = new Follower(replica(), "cart");
        follower.drain("a", OPEN_ENDED);
        follower.drain("departed", OPEN_ENDED);
        long past = Instant.now().getEpochSecond() - 1;

        redis.call("HSET", LAYOUT.drains(), "cart a", past, "cart departed", past);

        soon().until(() -> follower.drained.keySet().equals(Set.of("a")));
        assertThat(redis.call("HKEYS", LAYOUT.drainTimes())).containsExactly("operator cart a");
    }

    @Test
    void theEarliestStartOfARegistrysDrainHoldsUntilTheDrainEnds() {
        GatewayPins replica = replica();
        Follower follower = new Follower(replica, "cart");
        for (long began : new long[] {2_000, 1_000, 3_000}) {
            follower.seen = Map.of("a", began);
            replica.stores.drains().share().join();
        }
        assertThat(follower.earliest).isEqualTo(Map.of("a", 1_000L));
        assertThat(redis.call("HGET", LAYOUT.drainTimes(), "seen cart a").get(0))
                .matches("1000 \\d{10}");
        assertThat(redis.call("HKEYS", LAYOUT.drains())).containsExactly("epoch");

        follower.seen = Map.of();
        replica.stores.drains().share().join();

        assertThat(follower.earliest).isEmpty();
    }

    /** Release 0.1 stored its drains so, and a full Redis can refuse the times. */
    @Test
    void aDrainThatIsStoredWithoutTimesHoldsWithNoDeadline() {
        Follower follower = new Follower(replica(), "cart");

        redis.call("HSET", LAYOUT.drains(), "cart a", Instant.now().getEpochSecond() + 600);

        soon().until(() -> follower.drained.containsKey("a"));
        assertThat(follower.drained.get("a").deadline()).isEqualTo(Times.NO_DEADLINE);
    }

    @Test
    void aDeadlineIsRestoredAfterAnotherGatewayRestoredItsDrainWithout() {
        new Follower(replica(), "cart").drain("a", TEN_MINUTES);

        String restoredByAnother = "redis.call('HSET', KEYS[1], 'epoch', 'another')"
                + " return redis.call('HSET', KEYS[2], 'operator cart a', '1893456000000 0')";
        redis.call("EVAL", restoredByAnother, 2, LAYOUT.drains(), LAYOUT.drainTimes());

        redis.awaitReply("1893456000000 1893456600000", "HGET", LAYOUT.drainTimes(), "operator cart a");
    }

    /** A gateway of 0.2 takes a longer life for a sign of 0.1, and then calls nothing safe to stop. */
    @Test
    void theKeyOfTheDrainsOutlivesADrainButNot900Seconds() {
        new Follower(replica(), "cart").drain("a", OPEN_ENDED);

        assertThat(Long.parseLong(redis.call("TTL", LAYOUT.drains()).get(0))).isBetween(600L, 900L);
    }

    @Test
    void withoutAStoreNothingIsShared() {
        GatewayPins replica = replica();
        Follower follower = new Follower(replica, "cart");
        follower.drain("a", OPEN_ENDED);

        replica.store.close();

        assertThat(follower.drained).isEmpty();
        assertThat(follower.drain("b", OPEN_ENDED)).isFalse();
    }
}
