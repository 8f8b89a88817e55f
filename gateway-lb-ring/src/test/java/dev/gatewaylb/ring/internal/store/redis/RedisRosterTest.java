package dev.gatewaylb.ring.internal.store.redis;

import static dev.gatewaylb.ring.internal.store.redis.GatewayPins.soon;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.InstanceOfAssertFactories.STRING;

import dev.gatewaylb.ring.internal.store.Roster;
import java.time.Duration;
import java.time.Instant;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

class RedisRosterTest extends ReplicasFixture {
    static final String ROSTER = "ring:v1:{ring:v1:drains}:gateways";

    @Test
    void aGatewayThatIsCutOffStaysInDoubtEvenIfRedisLosesItsData() {
        GatewayPins asking = replica();
        GatewayPins remote = remoteReplica();
        remote.answerWith(() -> "first");
        assertThat(asking.stores.roster().ask().reports().values()).containsExactly("first");
        remote.answerWith(() -> "second");
        Roster.Replies replies = asking.stores.roster().ask();
        assertThat(replies.reports().values()).containsExactly("second");
        assertThat(replies.silent()).isEmpty();
        String name = replies.reports().keySet().iterator().next();
        assertThat(redis.call("HGET", ROSTER, "gateway " + name).get(0)).matches("\\d{13} \\d{13} \\d{13}");
        assertThat(redis.call("GET", "ring:v1:{ring:v1:drains}:report:" + name)).containsExactly("second");

        cutOff(remote);
        assertThat(remote.stores.roster().ask()).isNull();
        redis.call("FLUSHALL");

        soon().untilAsserted(() -> {
            Roster.Replies later = asking.stores.roster().ask();
            assertThat(later.settled() && later.silent().isEmpty())
                    .as("sure of being alone")
                    .isFalse();
            assertThat(later.silent()).singleElement().satisfies(silent -> {
                assertThat(silent.gateway()).isEqualTo(name);
                assertThat(silent.forgottenIn()).isBetween(GatewayPins.TTL.minusMinutes(5), GatewayPins.TTL);
            });
        });
    }

    @Test
    void aGatewayThatAnswersHasEveryDrainFromBeforeTheQuestion() {
        GatewayPins asking = replica();
        GatewayPins answering = replica();
        Follower there = new Follower(answering, "cart");
        answering.answerWith(() -> there.drained.keySet().toString());

        // Over two seconds, so that the drains fall at every phase of the other gateway's polls.
        Flux.interval(Duration.ofMillis(50))
                .take(40)
                .flatMap(tick -> Mono.fromRunnable(() -> {
                            String instance = "<" + tick + ">";
                            new Follower(asking, "cart").drain(instance, Follower.OPEN_ENDED);
                            assertThat(asking.stores.roster().ask().reports().values())
                                    .singleElement(STRING)
                                    .contains(instance);
                        })
                        .subscribeOn(Schedulers.boundedElastic()))
                .blockLast();
    }

    @Test
    void aGatewayThatStopsLeavesOnlyTheTimeAndASilentOneIsForgottenInTheEnd() {
        GatewayPins asking = replica();
        GatewayPins stopping = replica(Duration.ofMinutes(-10));
        redis.call("HSET", ROSTER, "gateway long-dead", "1 2 0", "since", "1");
        long before = Instant.now().toEpochMilli();
        clock.advance(Duration.ofMinutes(1));

        stopping.stores.close();

        Roster.Replies replies = asking.stores.roster().ask();
        assertThat(replies.silent()).isEmpty();
        long after = Instant.now().toEpochMilli();
        assertThat(replies.since())
                .as("by the asker's clock")
                .isBetween(clock.millis() - (after - before), clock.millis());
        assertThat(Long.parseLong(redis.call("HGET", ROSTER, "since").get(0))).isBetween(before, after);
    }

    @Test
    void aGatewayThatFindsTheRosterFullIsADoubtToAll() {
        Stream<Object> entries =
                IntStream.range(0, 500).boxed().flatMap(n -> Stream.of("gateway " + n, "1 9999999999999 0"));
        redis.call(Stream.concat(Stream.of("HSET", ROSTER), entries).toArray());

        replica();

        assertThat(replica().stores.roster().ask().silent())
                .extracting(Roster.Silent::gateway)
                .hasSize(501)
                .contains(Roster.OVERFLOW);
    }
}
