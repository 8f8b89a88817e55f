package dev.gatewaylb.ring.internal.store.redis;

import static dev.gatewaylb.ring.internal.store.redis.GatewayPins.soon;
import static dev.gatewaylb.testing.Client.keys;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.gatewaylb.ring.internal.Warnings;
import dev.gatewaylb.ring.internal.store.PinTally;
import dev.gatewaylb.ring.internal.store.StoreObserver.Operation;
import dev.gatewaylb.ring.internal.store.StoreObserver.Outcome;
import dev.gatewaylb.ring.pin.Digest;
import dev.gatewaylb.testing.RedisServer;
import dev.gatewaylb.testing.TestClock;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.ToLongFunction;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.data.redis.connection.RedisConfiguration;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Gateways whose Redis evicts or loses pins. Each logs in as a user of its own, with the rights that the manual lists. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
abstract class LostPinsContract {

    static final RedisSettings PATIENT = ReplicasFixture.PATIENT;

    private static final RedisSettings SMALL = new RedisSettings(GatewayPins.PATIENCE, "ring:", 1_000);
    private static final Pattern QUOTED = Pattern.compile("\"((?:[^\"\\\\]++|\\\\.)*+)\"");

    final TestClock clock = new TestClock();
    List<RedisServer> nodes = List.of();
    private final Map<GatewayPins, String> users = new HashMap<>();

    abstract List<RedisServer> startNodes();

    abstract RedisConfiguration.WithAuthentication configuration();

    @BeforeAll
    void start() {
        nodes = startNodes();
    }

    @AfterEach
    void reset() {
        users.keySet().forEach(GatewayPins::close);
        users.clear();
        onAll("CONFIG", "SET", "maxmemory", 0);
        onAll("FLUSHALL");
        onAll("CONFIG", "RESETSTAT");
    }

    @AfterAll
    void stop() {
        nodes.forEach(RedisServer::close);
    }

    @Test
    void moreLiveSessionsThanTheCeilingAreReportedAndNoneIsSplit() {
        GatewayPins one = replica(SMALL, clock);
        GatewayPins two = replica(SMALL, clock);
        List<String> sessions = live(one, 2_000);
        assertThat(sum(node -> node.call("KEYS", "*:pin:*").size())).isLessThan(1_100);
        clock.advance(Duration.ofSeconds(1));

        claim(two, sessions, "b");

        assertAllOnA(sessions, two, one);
        awaitWarning(one, "Group users of cart is at gateway.ring.redis.max-pins, 1000");
    }

    @Test
    void anEvictedIdIsRestoredWhenAnotherGatewayAsksForIt() {
        GatewayPins one = replica(SMALL, clock);
        one.put("issued", "a");
        clock.advance(Duration.ofSeconds(1));
        claim(one, keys("flood", 3_000), "a");
        one.awaitSaved();
        GatewayPins two = replica(SMALL, clock);

        assertThat(two.find("issued")).isEmpty();

        soon().until(() -> two.find("issued").equals(Optional.of("a")));
    }

    @ParameterizedTest
    @ValueSource(strings = {"volatile-lru", "volatile-ttl"})
    void evictionAtMaxmemoryIsReportedRestoredAtAPaceAndSplitsNothing(String policy) {
        GatewayPins one = replica(PATIENT, clock);
        GatewayPins two = replica(PATIENT, clock);
        List<String> sessions = live(one, 3_000);
        clock.advance(Duration.ofSeconds(1));

        evictSome(policy);

        awaitWarning(one, "maxmemory-policy " + policy);
        awaitWarning(two, "maxmemory-policy " + policy);
        Instant start = Instant.now();
        int restored = one.calls(Operation.RENEW, Outcome.OK);
        int polls = one.calls(Operation.POLL, Outcome.OK);
        soon().until(() ->
                Instant.now().isAfter(start.plusSeconds(2)) && one.calls(Operation.POLL, Outcome.OK) > polls);
        assertThat((long) one.calls(Operation.RENEW, Outcome.OK) - restored)
                .isLessThan(200 + Duration.between(start, Instant.now()).toMillis() / 10);

        List<String> some = sessions.subList(0, 200);
        claim(two, some, "b");
        assertAllOnA(some, one, two);
    }

    @Test
    void withoutTheRightToInfoEvictionIsStillReported() {
        GatewayPins replica = replica(PATIENT, clock);
        onAll("ACL", "SETUSER", users.get(replica), "-info");
        List<String> sessions = live(replica, 1_000);

        evictSome("volatile-ttl");

        soon().untilAsserted(() -> {
            sessions.subList(0, 100).forEach(replica::find);
            assertThat(replica.warnings.list())
                    .anyMatch(warning -> warning.message().contains("Allow this user INFO"));
        });
    }

    @ParameterizedTest(name = "the clock of the guesser is {0} s ahead")
    @ValueSource(ints = {0, -600})
    void aConfirmedPinBeatsAGuessThatReachedAnEmptyRedisFirst(int skew) {
        GatewayPins holder = replica(PATIENT, clock);
        GatewayPins guesser = replica(PATIENT, Clock.offset(clock, Duration.ofSeconds(skew)));
        cutOff(guesser);
        List<String> sessions = live(holder, 400);
        cutOff(holder);
        onAll("FLUSHALL");
        clock.advance(Duration.ofSeconds(1));
        sessions.forEach(key -> assertThat(guesser.request(key, "b")).isEqualTo("b"));

        reconnect(guesser);
        reconnect(holder);

        assertAllOnA(sessions, holder, guesser, replica(PATIENT, clock));
    }

    @Test
    void aConfirmedPinBeatsAClaimOnAnEmptyRedisButNotAMove() {
        GatewayPins holder = replica(PATIENT, clock);
        List.of("claimed", "moved").forEach(key -> holder.request(key, "a"));
        cutOff(holder);
        onAll("FLUSHALL");
        clock.advance(Duration.ofSeconds(1));
        GatewayPins other = replica(PATIENT, clock);
        assertThat(other.request("claimed", "b")).isEqualTo("b");
        other.request("moved", "a");
        other.move("moved", "a", "b");

        reconnect(holder);

        assertAllOnA(List.of("claimed"), holder, other);
        assertThat(holder.find("moved")).contains("b");
    }

    @Test
    void everyGatewayHasEveryPinAndANewOneBeforeItIsReady() {
        GatewayPins running = replica(PATIENT, clock);
        List<String> sessions = live(replica(PATIENT, clock), 2_000);

        GatewayPins started = replica(PATIENT, clock);

        assertThat(sessions).allMatch(key -> started.cached(key).isPresent());
        soon().until(() -> sessions.stream().allMatch(key -> running.cached(key).isPresent()));
    }

    @Test
    void aReconnectWritesOnlyWhatRedisLost() {
        GatewayPins replica = replica(PATIENT, clock);
        claim(replica, keys("user", 10_000), "a");
        replica.awaitSaved();
        cutOff(replica);
        RedisServer node = nodes.get(0);
        node.call("KEYS", "*:pin:*").subList(0, 5).forEach(key -> node.call("DEL", key));
        int before = replica.calls(Operation.RENEW, Outcome.OK);

        reconnect(replica);

        assertThat(replica.calls(Operation.RENEW, Outcome.OK) - before).isEqualTo(5);
        assertThat(sum(each -> each.call("KEYS", "*:pin:*").size())).isEqualTo(10_000);
    }

    @Test
    void aNewGatewayKnowsTheDrainsOnceItHasStarted() {
        assertThat(new Follower(replica(PATIENT, clock), "cart").drain("a", Follower.OPEN_ENDED))
                .isTrue();

        assertThat(new Follower(replica(PATIENT, clock), "cart").drained).containsOnlyKeys("a");
    }

    @Test
    void anotherGatewayGetsAReportAndCountsEveryPinByInstance() {
        GatewayPins holder = replica(PATIENT, clock);
        GatewayPins asking = replica(PATIENT, clock);
        holder.answerWith(() -> "report");
        IntStream.range(0, 90).forEach(user -> holder.request("user" + user, user % 3 == 0 ? "a" : "b"));
        holder.request("user0", "a");
        holder.move("user1", "b", "c");
        holder.remove("user2");
        holder.awaitSaved();

        PinTally tally = asking.store.server().tally().join();

        assertThat(List.of(tally.pins("a"), tally.pins("b"), tally.pins("c"), tally.total()))
                .containsExactly(30L, 58L, 1L, 89L);

        soon().until(() -> asking.stores.roster().ask().reports().containsValue("report"));
    }

    @Test
    void everyScriptDeclaresItsKeysAndStaysWithinTheDocumentedRights() throws IOException {
        RedisServer node = nodes.get(0);
        onAll("ACL", "LOG", "RESET");
        try (Socket monitor = new Socket(InetAddress.getLoopbackAddress(), node.port())) {
            monitor.setSoTimeout(20_000);
            monitor.getOutputStream().write("MONITOR\r\n".getBytes(UTF_8));
            BufferedReader lines = new BufferedReader(new InputStreamReader(monitor.getInputStream(), UTF_8));
            assertThat(lines.readLine()).isEqualTo("+OK");
            node.call("CONFIG", "RESETSTAT");
            GatewayPins replica = replica(SMALL, clock);
            claim(replica, keys("user", 1_200), "a");
            replica.move("user1", "a", "b");
            replica.remove("user2");
            soon().until(() -> replica.store.server().size().isPresent());
            // The log is read by a poll, which may not be due yet.
            node.awaitReply("cmdstat_xrange", "INFO", "commandstats");
            node.call("ECHO", "the-end");

            List<String> declared = List.of();
            List<String> run = new ArrayList<>();
            for (String line = lines.readLine(); !line.contains("the-end"); line = lines.readLine()) {
                List<String> words = QUOTED.matcher(line)
                        .results()
                        .map(word -> word.group(1))
                        .toList();
                if (line.contains(" lua] ")) {
                    run.add(words.get(0) + (line.contains(":pin:") ? " of a pin" : ""));
                    assertThat(words.stream().filter(word -> word.startsWith("ring:")))
                            .isSubsetOf(declared);
                } else if (words.get(0).startsWith("EVAL")) {
                    declared = words.subList(3, 3 + Integer.parseInt(words.get(2)));
                }
            }
            assertThat(run).contains("DEL of a pin", "XRANGE", "ZCOUNT");
        }
        nodes.forEach(each -> assertThat(each.call("ACL", "LOG")).isEmpty());
    }

    GatewayPins replica(RedisSettings settings, Clock time) {
        String user = "gateway" + users.size();
        onAll((Object[]) ("ACL SETUSER " + user + " reset on >secret " + documentedRights()).split(" "));
        RedisConfiguration.WithAuthentication server = configuration();
        server.setUsername(user);
        server.setPassword("secret");
        GatewayPins replica = new GatewayPins((RedisConfiguration) server, settings, time);
        users.put(replica, user);
        replica.awaitSaved();
        return replica;
    }

    private static String documentedRights() {
        try {
            return Pattern.compile("(?m)^~ring:.*$")
                    .matcher(Files.readString(Path.of("../docs/gateways.md")))
                    .results()
                    .map(MatchResult::group)
                    .findFirst()
                    .orElseThrow();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private void cutOff(GatewayPins replica) {
        onAll("ACL", "SETUSER", users.get(replica), "off");
        onAll("CLIENT", "KILL", "USER", users.get(replica));
        int refused = replica.calls(Operation.CONNECT, Outcome.ERROR);
        soon().until(() -> replica.calls(Operation.CONNECT, Outcome.ERROR) > refused + nodes.size());
    }

    private void reconnect(GatewayPins replica) {
        onAll("ACL", "SETUSER", users.get(replica), "on");
        replica.awaitSaved();
    }

    /** Sessions on {@code a} that have come back. */
    private static List<String> live(GatewayPins replica, int count) {
        List<String> sessions = keys("user", count);
        claim(replica, sessions, "a");
        sessions.forEach(key -> replica.request(key, "a"));
        replica.awaitSaved();
        return sessions;
    }

    static void claim(GatewayPins replica, List<String> keys, String owner) {
        Flux.fromIterable(keys)
                .flatMap(key -> Mono.fromFuture(replica.store.claim(Digest.of(key), owner, GatewayPins.PATIENCE)), 100)
                .blockLast();
    }

    /** Lowers maxmemory until some hundreds of keys are gone, and leaves it there. */
    private void evictSome(String policy) {
        for (RedisServer node : nodes) {
            long limit = info(node, "memory", "used_memory");
            node.call("CONFIG", "SET", "maxmemory-policy", policy);
            do {
                node.call("CONFIG", "SET", "maxmemory", limit);
                limit -= 20_000;
            } while (info(node, "stats", "evicted_keys") < 300 / nodes.size());
        }
    }

    private static void assertAllOnA(List<String> sessions, GatewayPins... replicas) {
        soon().untilAsserted(() -> {
            for (GatewayPins replica : replicas) {
                assertThat(sessions.stream()
                                .filter(key -> !replica.request(key, "b").equals("a"))
                                .count())
                        .as("sessions that left their instance")
                        .isZero();
            }
        });
    }

    private static void awaitWarning(GatewayPins replica, String text) {
        soon().untilAsserted(() -> assertThat(replica.warnings.list())
                .filteredOn(warning -> warning.code().equals("pins-evicted") && "cart".equals(warning.service()))
                .extracting(Warnings.Warning::message)
                .anyMatch(message -> message.contains(text)));
    }

    static long info(RedisServer node, String section, String name) {
        String all = node.call("INFO", section).get(0);
        return Long.parseLong(all.replaceFirst("(?s).*\n" + name + ":(\\d+).*", "$1"));
    }

    long sum(ToLongFunction<RedisServer> figure) {
        return nodes.stream().mapToLong(figure).sum();
    }

    void onAll(Object... command) {
        nodes.forEach(node -> node.call(command));
    }
}
