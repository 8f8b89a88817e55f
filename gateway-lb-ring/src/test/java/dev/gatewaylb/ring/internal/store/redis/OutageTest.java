package dev.gatewaylb.ring.internal.store.redis;

import static dev.gatewaylb.ring.internal.store.redis.GatewayPins.soon;
import static org.assertj.core.api.Assertions.assertThat;

import dev.gatewaylb.ring.internal.store.StoreObserver.Operation;
import dev.gatewaylb.ring.internal.store.StoreObserver.Outcome;
import dev.gatewaylb.ring.pin.Digest;
import dev.gatewaylb.testing.RedisServer;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Stores whose Redis is slow, gone, full or empty. */
class OutageTest extends ReplicasFixture {

    @Test
    void whatAReplicaMissedReachesItAfterItReconnects() {
        GatewayPins remote = remoteReplica();
        GatewayPins other = replica();
        List.of("moved", "removed", "kept").forEach(key -> remote.request(key, "a"));
        cutOff(remote);
        other.move("moved", "a", "b");
        other.remove("removed");
        assertThat(remote.cached("moved")).contains("a");

        reconnect(remote);

        soon().untilAsserted(() -> assertThat(remote.cached("moved")).contains("b"));
        assertThat(remote.find("removed")).isEmpty();
        assertThat(other.find("removed")).isEmpty();
        assertThat(remote.find("kept")).contains("a");
    }

    @Test
    void aGuessOverwritesNothing() {
        GatewayPins remote = remoteReplica();
        replica().request("alice", "real");
        cutOff(remote);
        clock.advance(Duration.ofSeconds(1));
        assertThat(remote.request("alice", "guess")).isEqualTo("guess");
        assertThat(remote.move("alice", "guess", "second guess")).isEqualTo("second guess");

        reconnect(remote);

        assertThat(stored("alice")).contains("real");
        assertThat(remote.request("alice", "guess")).isEqualTo("real");
    }

    @Test
    void writesMadeAloneReachRedisUnlessOthersWroteLater() {
        GatewayPins remote = remoteReplica();
        GatewayPins other = replica();
        List.of("moved", "put", "removed", "moved twice", "put twice").forEach(key -> remote.request(key, "a"));
        cutOff(remote);
        clock.advance(Duration.ofSeconds(1));
        assertThat(remote.request("new", "b")).isEqualTo("b");
        assertThat(remote.request("new", "c")).isEqualTo("b");
        remote.move("moved", "a", "b");
        remote.put("put", "b");
        remote.remove("removed");
        assertThat(remote.find("removed")).isEmpty();
        remote.move("moved twice", "a", "b");
        remote.put("put twice", "b");
        clock.advance(Duration.ofSeconds(1));
        other.move("moved twice", "a", "c");
        other.put("put twice", "c");

        reconnect(remote);

        for (GatewayPins replica : List.of(other, remote)) {
            assertThat(List.of("new", "moved", "put"))
                    .allSatisfy(key -> assertThat(replica.find(key)).contains("b"));
            assertThat(List.of("moved twice", "put twice"))
                    .allSatisfy(key -> assertThat(replica.find(key)).contains("c"));
            assertThat(replica.find("removed")).isEmpty();
        }
    }

    @Test
    void aFlushedRedisGetsItsPinsBackWithoutAnyRequest() {
        GatewayPins replica = replica();
        IntStream.range(0, 300).forEach(i -> replica.request("k" + i, "a"));
        replica.awaitSaved();
        redis.call("FLUSHALL");
        soon().until(() -> storedPins() == 300);
    }

    @Test
    void restoringKeepsTheNewerOfTwoDecisions() {
        GatewayPins remote = remoteReplica();
        GatewayPins other = replica();
        remote.put("alice", "old");
        cutOff(remote);
        redis.call("FLUSHALL");
        clock.advance(Duration.ofSeconds(1));
        other.put("alice", "new");
        reconnect(remote);
        assertThat(stored("alice")).contains("new");
        assertThat(remote.request("alice", "old")).isEqualTo("new");
    }

    @Test
    void aRedisThatReturnsFromAnOldSnapshotIsBroughtUpToDate() {
        GatewayPins replica = replica();
        replica.request("moved", "a");
        redis.call("SAVE");
        replica.move("moved", "a", "b");
        replica.request("later", "c");
        redis.kill();
        replica.awaitDown();
        redis.restart();
        replica.awaitSaved();
        assertThat(stored("moved")).contains("b");
        assertThat(stored("later")).contains("c");
    }

    @Test
    void aHeldPinWinsOverTheRingWhenRedisHasLostIt() {
        GatewayPins holder = replica();
        holder.request("alice", "a");
        holder.awaitSaved();
        redis.call("DEL", LAYOUT.pin(id("alice")));
        clock.advance(Duration.ofSeconds(1));
        GatewayPins other = replica();

        other.request("alice", "b");

        assertThat(holder.request("alice", "b")).isEqualTo("a");
        soon().until(() -> other.cached("alice").equals(Optional.of("a")));
        assertThat(stored("alice")).contains("a");
    }

    @Test
    void moreWritesThanTheQueueHoldsAllReachARedisThatWasDownAtTheStart() {
        redis.kill();
        GatewayPins replica = replica();
        assertThat(replica.stores.available()).isFalse();
        IntStream.range(0, 10_200).forEach(i -> replica.request("k" + i, "a"));
        assertThat(replica.calls(Operation.CLAIM, Outcome.SKIPPED)).isEqualTo(10_200);
        redis.restart();
        replica.awaitSaved();
        assertThat(storedPins()).isEqualTo(10_200);
    }

    @Test
    void aCallEndsWithItsPatienceThoughTheTimeoutIsLong() {
        GatewayPins replica = replica(new RedisSettings(Duration.ofMinutes(1), "ring:", 1_000), clock);
        redis.pause();
        assertThat(replica.store.claim(Digest.of("alice"), "a", Duration.ofMillis(20)))
                .succeedsWithin(Duration.ofSeconds(10));
        assertThat(replica.store.claim(Digest.of("bob"), "a", Duration.ZERO)).isCompleted();
        redis.resume();
        soon().until(() -> storedPins() == 2);
    }

    @Test
    void onceAFrozenRedisHasOpenedTheBreakerNothingWaits() {
        GatewayPins replica = replica(new RedisSettings(Duration.ofMillis(250), "ring:", 1_000), clock);
        replica.request("alice", "a");
        redis.pause();
        replica.awaitDown();
        assertThat(replica.calls(Operation.POLL, Outcome.TIMEOUT)).isPositive();
        assertThat(replica.cached("alice")).contains("a");
        assertThat(replica.store.claim(Digest.of("bob"), "b", GatewayPins.PATIENCE))
                .isCompleted();
        redis.resume();
        replica.awaitSaved();
        assertThat(stored("bob")).contains("b");
    }

    @Test
    void aFullRedisIsStillReadAndGetsTheRestLater() {
        replica().request("old", "a");
        GatewayPins replica = replica();
        redis.call("CONFIG", "SET", "maxmemory", 1);
        IntStream.range(0, 10)
                .forEach(i -> assertThat(replica.request("new" + i, "b")).isEqualTo("b"));
        assertThat(replica.request("new0", "c")).isEqualTo("b");
        assertThat(replica.request("old", "c")).isEqualTo("a");
        assertThat(storedPins()).isOne();
        assertThat(replica.calls(Operation.CONNECT, Outcome.OK)).isOne();
        redis.call("CONFIG", "SET", "maxmemory", 0);
        soon().until(() -> storedPins() == 11);
    }

    @Test
    void aDemotedMasterCountsAsDown() {
        GatewayPins replica = replica();
        try (var master = RedisServer.start()) {
            redis.call("REPLICAOF", "127.0.0.1", master.port());
            assertThat(replica.request("alice", "a")).isEqualTo("a");
            replica.awaitDown();
            redis.call("REPLICAOF", "NO", "ONE");
        }
        replica.awaitSaved();
        assertThat(stored("alice")).contains("a");
    }
}
