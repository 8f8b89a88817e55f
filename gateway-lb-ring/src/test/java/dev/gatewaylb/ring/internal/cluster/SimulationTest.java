package dev.gatewaylb.ring.internal.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gatewaylb.ring.hash.HashRing;
import dev.gatewaylb.ring.internal.affinity.Sticky;
import dev.gatewaylb.ring.internal.cluster.Bench.Node;
import dev.gatewaylb.ring.pin.Digest;
import dev.gatewaylb.testing.Client;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Random joins, leaves, drains, crashes and requests, checked against a model that knows only the public ring. Repeat a
 * failure with {@code -Dseed=N}.
 */
class SimulationTest {

    static final Duration LINGER = Duration.ofSeconds(20);
    static final long TTL = Duration.ofMinutes(30).toMillis();
    static final List<String> NAMES = Client.keys("node", 8);

    static Stream<Long> seeds() {
        Long seed = Long.getLong("seed");
        return seed != null
                ? Stream.of(seed)
                : Stream.iterate(1L, each -> each + 1).limit(30);
    }

    @ParameterizedTest
    @MethodSource("seeds")
    void theRulesHold(long seed) {
        World world = new World(seed);
        for (int step = 0; step < 2500; step++) {
            try {
                world.step();
            } catch (AssertionError | RuntimeException e) {
                throw new AssertionError("Seed " + seed + " fails at step " + step + ": " + e.getMessage(), e);
            }
        }
        assertThat(Stream.of(Reason.PINNED, Reason.NEW, Reason.GONE, Reason.EJECTED, Reason.RETRY))
                .as("reasons that seed %d reaches", seed)
                .allMatch(reason -> world.bench.route.decisions(reason) > 0);
    }

    record Session(String instance, long lastUsed) {}

    static final class World {
        final Random random;
        final Bench bench = new Bench(Bench.spec(Sticky.MEMORY, 0, true), Bench.settings(Duration.ZERO, LINGER));
        final Map<String, Node> listed = new TreeMap<>();
        final Map<String, Long> lingering = new HashMap<>();
        final Set<String> dead = new HashSet<>();
        final Map<String, Session> sessions = new HashMap<>();
        final Map<Map<String, Double>, HashRing> rings = new HashMap<>();
        final List<Visit> open = new ArrayList<>();

        World(long seed) {
            random = new Random(seed);
            NAMES.subList(0, 4).forEach(name -> listed.put(name, Node.of(name)));
            publish();
        }

        void step() {
            String name = NAMES.get(random.nextInt(NAMES.size()));
            int roll = random.nextInt(200);
            switch (roll) {
                case 0, 1, 2 -> {
                    listed.put(name, Node.of(name).weighing(1 + random.nextInt(3)));
                    lingering.remove(name);
                }
                case 3, 4 -> {
                    if (!dead.contains(name) && alive() > 1 && listed.remove(name) != null) {
                        lingering.put(name, bench.clock.millis() + LINGER.toMillis());
                    }
                }
                case 5, 6 -> listed.computeIfPresent(name, (id, node) -> node.drain(!node.draining()));
                case 7, 8 -> {
                    if (listed.containsKey(name) && alive() > 1 && dead.add(name)) {
                        bench.crash(name);
                    }
                }
                case 9, 10, 11, 12, 13 -> {
                    // Enough time passes for it to be back in full.
                    if (dead.remove(name)) {
                        bench.replies.remove(name);
                        bench.pass(1);
                        bench.clock.advance(Duration.ofMinutes(6));
                        bench.tick();
                        bench.answer(name);
                    }
                }
                case 14, 15, 16, 17 -> bench.clock.advance(Duration.ofSeconds(random.nextInt(15)));
                case 18 -> bench.clock.advance(Duration.ofMinutes(random.nextInt(20)));
                case 19 -> bench.rings.maintain();
                default -> request("user-" + random.nextInt(150), roll % 20 == 0);
            }
            if (roll <= 6) {
                publish();
            }
            while (open.size() > 3) {
                open.remove(random.nextInt(open.size())).end();
            }
            assertThat(bench.service.members().inFlight())
                    .as("requests in flight")
                    .isEqualTo(open.size());
        }

        void publish() {
            List<Node> shuffled = new ArrayList<>(listed.values());
            Collections.shuffle(shuffled, random);
            bench.update(shuffled);
        }

        boolean present(String name) {
            return listed.containsKey(name) || lingering.getOrDefault(name, 0L) > bench.clock.millis();
        }

        long alive() {
            return listed.keySet().stream().filter(name -> !dead.contains(name)).count();
        }

        /** The owner on a ring from which all who cannot serve have been removed. */
        String expected(String key, String pinned, String tried) {
            if (pinned != null && present(pinned) && !dead.contains(pinned)) {
                return pinned;
            }
            Predicate<Node> up = node -> !dead.contains(node.id()) && !node.id().equals(tried);
            String owner = owner(key, up.and(node -> !node.draining()));
            return owner != null ? owner : owner(key, up);
        }

        String owner(String key, Predicate<Node> able) {
            Map<String, Double> weights =
                    listed.values().stream().filter(able).collect(Collectors.toMap(Node::id, Node::weight));
            return rings.computeIfAbsent(weights, each -> HashRing.of(each, 64)).owner(key);
        }

        void request(String key, boolean firstAnswerIsAnError) {
            long now = bench.clock.millis();
            Session session = sessions.get(key);
            boolean held = bench.route.group().store().cached(Digest.of(key)) != null;
            if (session != null && (now - session.lastUsed() <= TTL || now - session.lastUsed() > TTL * 5 / 4)) {
                assertThat(held).as("the pin is held").isEqualTo(now - session.lastUsed() <= TTL);
            }
            String pinned = held ? session.instance() : null;

            Visit visit = bench.visit(key);
            String expected = expected(key, pinned, null);
            assertThat(visit.next(null).join().member().id())
                    .as("the instance for %s, pinned to %s", key, pinned)
                    .isEqualTo(expected);
            visit.answered().join();
            if (firstAnswerIsAnError && alive() > 1) {
                // Only a request that begins its session is retried elsewhere.
                expected = pinned == null ? expected(key, null, expected) : expected;
                assertThat(visit.next(null).join().member().id())
                        .as("the retry of %s", key)
                        .isEqualTo(expected);
                visit.answered().join();
            }
            open.add(visit);
            pinned = expected;
            assertThat(bench.route.group().store().cached(Digest.of(key)).instance())
                    .as("the pin of %s", key)
                    .isEqualTo(pinned);
            sessions.put(key, new Session(pinned, now));
        }
    }
}
