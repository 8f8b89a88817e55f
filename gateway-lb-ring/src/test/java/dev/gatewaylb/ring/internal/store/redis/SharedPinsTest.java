package dev.gatewaylb.ring.internal.store.redis;

import static dev.gatewaylb.ring.internal.store.redis.GatewayPins.PATIENCE;
import static dev.gatewaylb.ring.internal.store.redis.GatewayPins.TTL;
import static dev.gatewaylb.ring.internal.store.redis.GatewayPins.soon;
import static org.assertj.core.api.Assertions.assertThat;

import dev.gatewaylb.ring.internal.store.Link;
import dev.gatewaylb.ring.internal.store.PinRecord;
import dev.gatewaylb.ring.internal.store.PinTable;
import dev.gatewaylb.ring.internal.store.Race;
import dev.gatewaylb.ring.internal.store.Replica;
import dev.gatewaylb.ring.internal.store.Roster;
import dev.gatewaylb.ring.internal.store.StoreObserver.Operation;
import dev.gatewaylb.ring.internal.store.StoreObserver.Outcome;
import dev.gatewaylb.ring.pin.Digest;
import dev.gatewaylb.ring.pin.Pin;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Several gateways' stores on a healthy Redis. */
class SharedPinsTest extends ReplicasFixture {

    @Test
    void racingReplicasAgreeOnClaimsAndMoves() throws Exception {
        List<GatewayPins> replicas = List.of(replica(), replica(), replica());
        List<List<String>> claimed = Race.run(
                3,
                n -> IntStream.range(0, 300)
                        .mapToObj(i -> replicas.get(n).request("k" + i, "first" + n))
                        .toList());
        assertThat(claimed).containsOnly(claimed.get(0));
        List<List<String>> moved = Race.run(
                3,
                n -> IntStream.range(0, 300)
                        .mapToObj(i ->
                                replicas.get(n).move("k" + i, claimed.get(0).get(i), "second" + n))
                        .toList());
        assertThat(moved).containsOnly(moved.get(0));
        assertThat(moved.get(0)).allMatch(instance -> instance.startsWith("second"));
    }

    @Test
    void warmRequestsMakeNoCallAndOneRenewalServesThemAll() {
        GatewayPins replica = replica();
        replica.awaitSaved();
        replica.request("alice", "a");
        clock.advance(TTL.dividedBy(2));
        redis.call("PEXPIRE", LAYOUT.pin(id("alice")), TTL.dividedBy(2).toMillis());

        IntStream.range(0, 1_000).forEach(i -> replica.request("alice", "b"));
        replica.awaitSaved();

        assertThat(replica.calls(Operation.CLAIM, Outcome.OK)).isOne();
        assertThat(replica.calls(Operation.RENEW, Outcome.OK)).isOne();
        assertThat(Long.parseLong(redis.call("PTTL", LAYOUT.pin(id("alice"))).get(0)))
                .isGreaterThan(TTL.toMillis());
    }

    @ParameterizedTest(name = "the writer's clock is {0} s ahead")
    @ValueSource(ints = {0, 30, -30})
    void anotherReplicasChangesReachTheNearCache(int skew) {
        GatewayPins reader = replica();
        GatewayPins writer = replica(Duration.ofSeconds(skew));
        List.of("moved", "put", "removed").forEach(key -> reader.request(key, "a"));

        writer.move("moved", "a", "b");
        writer.put("put", "c");
        writer.remove("removed");

        soon().untilAsserted(() -> {
            assertThat(reader.cached("moved")).contains("b");
            assertThat(reader.cached("put")).contains("c");
            assertThat(reader.store.size()).isEqualTo(2);
        });
        assertThat(reader.find("removed")).isEmpty();
    }

    @Test
    void aRenewalAtOneGatewayKeepsThePinInEveryTable() {
        GatewayPins busy = replica();
        GatewayPins idle = replica();
        busy.request("alice", "a");
        clock.advance(TTL.dividedBy(2));

        busy.request("alice", "a");

        soon().until(() -> Optional.ofNullable(idle.store.cached(Digest.of("alice")))
                .map(Pin::lastUsed)
                .equals(Optional.of(clock.millis())));
    }

    @Test
    void aClientHoldsOnlyThePinsThatItUses() {
        GatewayPins gateway = replica();
        List.of("used", "unused").forEach(key -> gateway.request(key, "a"));
        GatewayPins client = replica();
        client.store.close();
        Replica replica = new Replica(4, TTL, 100, clock);
        new PinTable(replica, null).wantAll(false);
        PinTable table = new PinTable(replica, client.stores.open("cart", "users", replica));
        client.stores.awaitTables();

        assertThat(table.claim(Digest.of("used"), "b", PATIENCE).join().pin().instance())
                .isEqualTo("a");
        gateway.request("later", "a");
        gateway.move("used", "a", "c");

        soon().until(() -> table.cached(Digest.of("used")).instance().equals("c"));
        assertThat(table.size()).isOne();
    }

    @Test
    void redisOrdersPinsAsTheTablesDo() {
        GatewayPins gateway = replica();
        Link link = gateway.stores.open("cart", "order", new Replica(1, TTL, 1, clock));
        Random random = new Random(1);
        Supplier<PinRecord> any = () -> {
            String instance = List.of("", "a", "a1", "B").get(random.nextInt(4));
            PinRecord.Origin origin = instance.isEmpty()
                    ? PinRecord.Origin.DECISION
                    : List.of(PinRecord.Origin.values()).get(random.nextInt(3));
            return PinRecord.of(instance, origin, clock.millis() - random.nextInt(3));
        };
        for (int i = 0; i < 1_000; i++) {
            PinRecord one = any.get();
            PinRecord other = any.get();
            Digest id = new Digest(random.nextLong(), i);
            redis.call("SET", LAYOUT.pin(id), Layout.format(one), "EX", 60);
            Replica table = new Replica(1, TTL, 1, clock);
            table.receive(id, other);

            PinRecord stored = link.offer(id, table.get(id), PATIENCE).join();

            assertThat(Layout.format(stored))
                    .as("%s and %s", one, other)
                    .isEqualTo(Layout.format(one.merge(other)))
                    .isEqualTo(Layout.format(other.merge(one)));
        }
    }

    /** Some proxies read a script, and refuse it unless they can see each key. */
    @ParameterizedTest
    @ValueSource(strings = {"pin", "evict", "count", "changes", "drains", "gateways"})
    void everyKeyOfAScriptIsALiteralOneOfItsKeys(String name) {
        assertThat(Pattern.compile("redis\\.p?call\\('\\w+', ([^,)]+)")
                        .matcher(Script.named(name + ".lua").source())
                        .results())
                .isNotEmpty()
                .allMatch(call -> call.group(1).matches("KEYS\\[\\d]"));
    }

    @Test
    void anInstanceIsListedUnderAFixedKeyUntilItGoes() {
        Roster roster = replica().stores.roster();
        Roster.Name name = new Roster.Name("cart", 0xabcL);
        Roster.Listing listing = new Roster.Listing("cart 1", "10.0.0.7:8443", true, "v 2");

        roster.list(Map.of(name, listing));

        redis.awaitReply(
                "cart+1 10.0.0.7:8443 https v+2", "GET", "ring:v1:{ring:v1:drains}:instance:cart:0000000000000abc");
        assertThat(replica().stores.roster().locate(name).join()).contains(listing);
        roster.list(Map.of());
        soon().until(() -> roster.locate(name).join().isEmpty());
    }

    @Test
    void aStaleRenewalUndoesNoMove() {
        GatewayPins stale = replica();
        stale.request("alice", "a");
        stale.awaitSaved();
        // As a move would leave it, but without an entry in the log.
        redis.call("SET", LAYOUT.pin(id("alice")), (clock.millis() + 1) + " " + (clock.millis() + 1) + " b");
        clock.advance(TTL.dividedBy(2));
        assertThat(stale.request("alice", "a")).isEqualTo("a");
        stale.awaitSaved();
        assertThat(stored("alice")).contains("b");
        assertThat(stale.cached("alice")).contains("b");
    }

    @Test
    void aPinThatRedisHoldsIsUsedAndRenewedHoweverOldOurClockMakesIt() {
        replica().request("alice", "a");
        GatewayPins ahead = replica(TTL.multipliedBy(3));
        assertThat(ahead.request("alice", "b")).isEqualTo("a");
        clock.advance(TTL);
        assertThat(ahead.cached("alice")).contains("a");
    }

    @Test
    void groupsServicesAndPrefixesShareNothing() {
        GatewayPins replica = replica();
        replica.request("alice", "a");
        for (PinTable other : List.of(
                replica.open("cart", "rooms", TTL, 10),
                replica.open("chat", "users", TTL, 10),
                replica.open("cart/users", "", TTL, 10),
                replica(new RedisSettings(PATIENCE, "staging:", 1_000), clock).store)) {
            assertThat(other.find(Digest.of("alice"), PATIENCE).join()).isEmpty();
        }
    }

    @Test
    void aFloodStopsAtTheCeilingAndSparesSessions() {
        RedisSettings small = new RedisSettings(PATIENCE, "ring:", 1_280);
        GatewayPins replica = replica(small, clock);
        IntStream.range(0, 400).forEach(i -> replica.request("session" + i / 2, "a"));
        replica.awaitSaved();
        for (int batch = 0; batch < 64; batch++) {
            String prefix = "flood" + batch + "/";
            IntStream.range(0, 100)
                    .mapToObj(i -> replica.store.claim(Digest.of(prefix + i), "a", PATIENCE))
                    .toList()
                    .forEach(claim -> claim.join());
        }
        replica.put("newcomer", "b");

        soon().untilAsserted(() -> assertThat(storedPins()).isEqualTo(1_280));
        assertThat(replica.store.server().dropped()).isEqualTo(200 + 6_400 + 1 - 1_280);
        soon().untilAsserted(() -> assertThat(replica.store.server().size()).hasValue(1_280));
        GatewayPins other = replica(small, clock);
        assertThat(IntStream.range(0, 200).mapToObj(i -> other.find("session" + i)))
                .containsOnly(Optional.of("a"));
        assertThat(other.find("newcomer")).contains("b");
    }

    @Test
    void theLayoutIsTheDocumentedOneAndEveryKeyExpires() {
        GatewayPins replica = replica();
        replica.request("alice", "10.0.0.7:8080");
        assertThat(redis.call("GET", "ring:v1:{110}:pin:cb39b7a2b3e48d2668fdab279ba4c747"))
                .containsExactly("01893456000000 1893456000000 10.0.0.7:8080");
        assertThat(redis.call("XREVRANGE", "ring:v1:{110}:log", "+", "-", "COUNT", 1))
                .endsWith(
                        "set",
                        "cart/users cb39b7a2b3e48d2668fdab279ba4c747 01893456000000 1893456000000 10.0.0.7:8080");
        assertThat(redis.call("ZRANGE", "ring:v1:{110}:once:cart/users", 0, -1))
                .containsExactly("cb39b7a2b3e48d2668fdab279ba4c747");

        clock.advance(Duration.ofSeconds(1));
        replica.request("alice", "other");
        replica.awaitSaved();
        assertThat(redis.call("ZRANGE", "ring:v1:{110}:again:cart/users", 0, -1))
                .containsExactly("cb39b7a2b3e48d2668fdab279ba4c747");

        replica.remove("alice");
        assertThat(redis.call("XREVRANGE", "ring:v1:{110}:log", "+", "-", "COUNT", 1))
                .containsExactly(
                        redis.call("GET", "ring:v1:{110}:head").get(0),
                        "pin",
                        "cart/users cb39b7a2b3e48d2668fdab279ba4c747 1893456001000 1893456001000 ");

        replica.request("bob", "a");
        new Follower(replica, "cart").drain("10.0.0.7:8080", Follower.OPEN_ENDED);
        assertThat(redis.call("HKEYS", "ring:v1:drains")).containsExactlyInAnyOrder("epoch", "cart 10.0.0.7:8080");
        assertThat(redis.call("KEYS", "*"))
                .hasSize(2 * 64 + 7)
                .allSatisfy(
                        key -> assertThat(Long.parseLong(redis.call("PTTL", key).get(0)))
                                .isPositive());
    }

    @Test
    void thePartitionsHaveFixedTags() {
        assertThat(IntStream.range(0, 64)
                        .mapToObj(LAYOUT::head)
                        .collect(Collectors.joining(" "))
                        .replaceAll("ring:v1:\\{|}:head", ""))
                .isEqualTo("10 18 113 342 29 21 3 122 69 61 72 162 50 58 153 43 11 19 112 343 28 20 "
                        + "2 123 68 60 73 163 51 59 152 42 12 102 111 119 133 23 1 9 173 63 70 78 "
                        + "52 142 49 41 13 103 110 118 132 22 0 8 172 62 71 79 53 143 48 40");
    }

    @Test
    void closingTheLastStoreDisconnectsAndLeavesThePins() {
        GatewayPins replica = replica();
        replica.request("alice", "a");
        replica.store.close();
        assertThat(replica.stores.inUse()).isFalse();
        redis.awaitReply("connected_clients:1\r", "INFO", "clients");

        PinTable again = replica.open("cart", "users", TTL, 10);
        assertThat(again.find(Digest.of("alice"), PATIENCE).join()).isPresent();
    }
}
