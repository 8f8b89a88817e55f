package dev.gatewaylb.ring.internal.store.redis;

import dev.gatewaylb.ring.internal.RingClock;
import dev.gatewaylb.ring.internal.store.Roster;
import dev.gatewaylb.ring.internal.store.StoreObserver.Operation;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The roster in one hash, which every gateway polls for questions. A report is made only when someone asks, so it is never
 * out of date, and gateways that nobody watches count nothing.
 */
final class RedisRoster implements Roster {
    private static final Duration INTERVAL = Duration.ofMillis(500);
    private static final Duration SHORTEST_MEMORY = Duration.ofMinutes(10);
    /** How long the others get to answer, and to sign on after an outage. */
    private static final Duration WAIT = Duration.ofSeconds(3);

    /** A gateway that has not reached a working Redis for this long has most likely died. */
    private static final Duration GONE = Duration.ofSeconds(30);

    private static final Duration WAIT_STEP = Duration.ofMillis(50);
    private static final Script GATEWAYS = Script.named("gateways.lua");

    private final Layout layout;
    private final RedisDrainBoard drains;
    private volatile @Nullable Reporter reporter;
    private volatile @Nullable Membership membership;
    private volatile Map<Name, Listing> instances = Map.of();

    RedisRoster(Layout layout, RedisDrainBoard drains) {
        this.layout = layout;
        this.drains = drains;
    }

    /** The result completes when this gateway is on the roster. */
    CompletableFuture<Void> attach(RedisCalls calls, RingClock clock) {
        Membership joining = new Membership(calls, clock);
        membership = joining;
        calls.repeat(INTERVAL, joining::poll);
        calls.repeat(INTERVAL, () -> joining.listings.publish(instances));
        return joining.joined;
    }

    /** Completes normally, when this gateway is off the roster or Redis has failed to answer. */
    CompletableFuture<?> detach() {
        Membership leaving = membership;
        membership = null;
        return leaving == null || !leaving.calls.masters().isUp(Layout.DRAINS)
                ? CompletableFuture.completedFuture(null)
                : leaving.run("leave").exceptionally(error -> null);
    }

    @Override
    public void answerWith(Reporter given) {
        reporter = given;
    }

    @Override
    public @Nullable Replies ask() {
        Membership current = membership;
        try {
            return current == null ? null : current.ask();
        } catch (CompletionException noAnswer) {
            return null;
        }
    }

    @Override
    public void list(Map<Name, Listing> latest) {
        instances = latest;
        Membership current = membership;
        if (current != null) {
            current.listings.publish(latest);
        }
    }

    @Override
    public CompletableFuture<Optional<Listing>> locate(Name name) {
        Membership current = membership;
        return current == null ? CompletableFuture.completedFuture(Optional.empty()) : current.listings.find(name);
    }

    /** Whether Redis has just come back, or lost its data. */
    boolean isRecovering() {
        Membership current = membership;
        return current != null && current.interrupted && !current.isSteady();
    }

    /** Whether no other gateway was at work when the roster was last read. */
    boolean isAlone() {
        Membership current = membership;
        Reading last = current == null ? null : current.known;
        return current != null
                && last != null
                && current.others(last).allMatch(entry -> last.now() - entry.seen() > GONE.toMillis());
    }

    private record Entry(String gateway, long seen, long forgotten, long answered) {}

    /** The hash at one moment of Redis's clock. */
    private record Reading(long now, String epoch, long since, long asked, List<Entry> entries) {
        private static final String GATEWAY = "gateway ";

        static Reading of(List<Object> reply) {
            Map<String, String> fields = Script.pairs(reply.subList(1, reply.size()));
            List<Entry> entries = new ArrayList<>();
            new TreeMap<>(fields).forEach((field, value) -> {
                if (field.startsWith(GATEWAY)) {
                    long[] parts = Stream.of(value.split(" ", -1))
                            .limit(3)
                            .mapToLong(Long::parseLong)
                            .toArray();
                    entries.add(new Entry(field.substring(GATEWAY.length()), parts[0], parts[1], parts[2]));
                }
            });
            return new Reading(
                    Long.parseLong((String) reply.get(0)),
                    fields.getOrDefault("epoch", ""),
                    Long.parseLong(fields.getOrDefault("since", "0")),
                    Long.parseLong(fields.getOrDefault("asked", "0")),
                    entries);
        }

        boolean mayYetAnswer(Entry entry, long question) {
            return entry.answered() < question
                    && now - entry.seen() < WAIT.toMillis()
                    && !entry.gateway().equals(OVERFLOW);
        }
    }

    /** This gateway's time on the roster, under a name that no other has had. */
    private final class Membership {
        final RedisCalls calls;
        final RedisListings listings;
        final CompletableFuture<Void> joined = new CompletableFuture<>();
        private final RingClock clock;
        private final String name = Layout.escape(System.getenv().getOrDefault("HOSTNAME", "gateway"))
                + '-'
                + UUID.randomUUID().toString().substring(0, 8);

        /** The last poll's. */
        private volatile @Nullable Reading known;
        /** Since when every poll has been answered, from the same data; null if the last was not. */
        private volatile @Nullable Long steadySince;

        private volatile boolean interrupted;

        Membership(RedisCalls calls, RingClock clock) {
            this.calls = calls;
            this.listings = new RedisListings(calls, layout, clock);
            this.clock = clock;
        }

        void poll() {
            try {
                if (calls.masters().isUp(Layout.DRAINS)) {
                    answer(read());
                } else {
                    interrupt();
                }
            } catch (CompletionException noAnswer) {
                interrupt();
            }
        }

        private void interrupt() {
            interrupted = known != null;
            steadySince = null;
        }

        boolean isSteady() {
            Long steady = steadySince;
            return steady != null && clock.nanos() - steady >= WAIT.toNanos();
        }

        private Reading read() {
            Reading before = known;
            Reading reading = run("read").join();
            if (before != null && !before.epoch().equals(reading.epoch())) {
                // A gateway that is cut off cannot put itself back.
                interrupt();
                Stream<Object> lost = before.entries().stream()
                        .flatMap(entry -> Stream.of(entry.gateway(), entry.seen(), entry.forgotten()));
                reading = run("restore", lost.toArray()).join();
            }
            known = reading;
            if (steadySince == null) {
                steadySince = clock.nanos();
            }
            joined.complete(null);
            return reading;
        }

        private void answer(Reading reading) {
            Reporter source = reporter;
            // An older question's asker has given up.
            boolean open = reading.now() - reading.asked() < WAIT.toMillis()
                    && reading.entries().stream()
                            .anyMatch(entry -> entry.gateway().equals(name) && entry.answered() < reading.asked());
            // Whoever drains and then asks takes the answer to mean that this gateway has the drain.
            if (source != null && open && drains.read()) {
                run("answer", reading.asked(), source.report()).join();
            }
        }

        Replies ask() {
            long start = clock.nanos();
            Reading reading = run("check").join();
            long question = Long.MAX_VALUE;
            if (awaits(reading, question)) {
                reading = run("ask").join();
                question = reading.asked();
            }
            while (awaits(reading, question) && clock.nanos() - start < WAIT.toNanos()) {
                calls.within(WAIT_STEP, new CompletableFuture<>()).join();
                reading = run("read").join();
            }
            return replies(reading, question);
        }

        private boolean awaits(Reading reading, long question) {
            return others(reading).anyMatch(entry -> reading.mayYetAnswer(entry, question));
        }

        private Stream<Entry> others(Reading reading) {
            return reading.entries().stream().filter(entry -> !entry.gateway().equals(name));
        }

        private Replies replies(Reading reading, long question) {
            Map<String, String> reports = new TreeMap<>();
            List<Silent> silent = new ArrayList<>();
            others(reading).forEach(entry -> {
                String key = layout.report(entry.gateway());
                String report = entry.answered() < question
                        ? null
                        : calls.call(Operation.REPORT, Layout.DRAINS, redis -> redis.get(key))
                                .join();
                if (report != null) {
                    reports.put(entry.gateway(), report);
                } else {
                    silent.add(new Silent(
                            entry.gateway(),
                            Duration.ofMillis(reading.now() - entry.seen()),
                            Duration.ofMillis(entry.forgotten() - reading.now())));
                }
            });
            // In this order: a poll that finds a new epoch unsettles before it takes the reading.
            Reading polled = known;
            boolean settled = polled != null && polled.epoch().equals(reading.epoch()) && isSteady();
            return new Replies(reports, silent, settled, clock.millis() - (reading.now() - reading.since()));
        }

        CompletableFuture<Reading> run(String verb, Object... more) {
            Reporter source = reporter;
            long keep = Math.max(
                    SHORTEST_MEMORY.toMillis(),
                    source == null ? 0 : source.sessionLife().toMillis());
            String[] keys = {layout.gateways(), layout.report(name)};
            return calls.call(Operation.REPORT, Layout.DRAINS, redis -> {
                        // Decided as the command is sent, so that none puts a gateway back that has left.
                        String sent = this.equals(membership) ? verb : "leave";
                        Stream<Object> common = Stream.of(sent, name, keep);
                        return GATEWAYS.run(
                                redis,
                                keys,
                                Stream.concat(common, Stream.of(more)).toArray());
                    })
                    .thenApply(Reading::of);
        }
    }
}
