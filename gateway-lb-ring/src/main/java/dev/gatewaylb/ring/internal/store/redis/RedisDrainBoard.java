package dev.gatewaylb.ring.internal.store.redis;

import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.gatewaylb.ring.internal.store.DrainBoard;
import dev.gatewaylb.ring.internal.store.StoreObserver.Operation;
import java.time.Duration;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Function;
import java.util.function.LongUnaryOperator;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * All services' drains, in two small hashes that every gateway polls, renews and, if they are lost, restores. Their times
 * are by Redis's clock, so that one gateway's wrong clock ends no drain early.
 */
final class RedisDrainBoard implements DrainBoard {
    private static final Duration LEASE = Duration.ofMinutes(10);
    private static final Duration INTERVAL = Duration.ofMillis(400);
    private static final Script DRAINS = Script.named("drains.lua");

    private final String[] keys;
    private final Supplier<InstantSource> clock;
    private final List<Watcher> watchers = new CopyOnWriteArrayList<>();
    private volatile @Nullable RedisCalls calls;
    private volatile String epoch = "";
    private volatile Map<String, String> fields = Map.of();

    /** Null until Redis has first answered. No drain is sent before that. */
    private volatile @Nullable ClockOffset offset;

    RedisDrainBoard(Layout layout, Supplier<InstantSource> clock) {
        this.keys = new String[] {layout.drains(), layout.drainTimes()};
        this.clock = clock;
    }

    /** The result completes when the drains have first been read. */
    CompletableFuture<Void> attach(RedisCalls opened) {
        calls = opened;
        CompletableFuture<Void> firstRead = new CompletableFuture<>();
        opened.repeat(INTERVAL, () -> {
            if (opened.masters().isUp(Layout.DRAINS) && read()) {
                firstRead.complete(null);
            }
        });
        return firstRead;
    }

    /** Blocks until the followers have the drains as they are now. False if Redis did not answer. */
    boolean read() {
        return exchange(Operation.POLL).join();
    }

    /**
     * Called when the gateway stops using Redis. It ends the shared drains here, since no undrain could reach them any
     * more.
     */
    void detach() {
        calls = null;
        publish(null, "", Map.of());
    }

    @Override
    public CompletableFuture<Boolean> share() {
        return exchange(Operation.DRAIN);
    }

    @Override
    public CompletableFuture<Boolean> undrain(String service, String instance) {
        return exchange(Operation.DRAIN, "clear", prefix(service) + instance, "");
    }

    @Override
    public synchronized Watch watch(String service, Follower follower) {
        Watcher watcher = new Watcher(prefix(service), follower);
        watchers.add(watcher);
        watcher.read(fields, requireNonNullElse(offset, ClockOffset.NONE));
        return () -> watchers.remove(watcher);
    }

    private CompletableFuture<Boolean> exchange(Operation operation, String... change) {
        RedisCalls open = calls;
        if (open == null) {
            return completedFuture(false);
        }
        long sent = clock.get().millis();
        // One connection answers in the order in which Redis ran the scripts, so the last reply is the latest.
        return open.call(
                        operation,
                        Layout.DRAINS,
                        redis -> DRAINS.run(redis, keys, arguments(change))
                                .thenAccept(reply -> received(open, reply, sent)))
                .handle((done, error) -> error == null);
    }

    private Object[] arguments(String... change) {
        List<Object> arguments = new ArrayList<>(List.of(epoch, LEASE.toSeconds()));
        ClockOffset known = offset;
        if (known != null) {
            watchers.forEach(watcher -> watcher.tell(fields, known, arguments));
        }
        arguments.addAll(List.of(change));
        return arguments.toArray();
    }

    private synchronized void received(RedisCalls from, List<Object> reply, long sent) {
        offset = requireNonNullElse(offset, ClockOffset.NONE)
                .corrected(
                        Long.parseLong((String) reply.get(1)), sent, clock.get().millis());
        publish(from, (String) reply.get(0), Script.pairs(reply.subList(2, reply.size())));
    }

    private synchronized void publish(@Nullable RedisCalls from, String latestEpoch, Map<String, String> latest) {
        if (from != calls) {
            return;
        }
        epoch = latestEpoch;
        fields = latest;
        watchers.forEach(watcher -> watcher.read(fields, requireNonNullElse(offset, ClockOffset.NONE)));
    }

    private static String prefix(String service) {
        return Layout.escape(service) + ' ';
    }

    private record Watcher(String prefix, Follower follower) {
        void read(Map<String, String> fields, ClockOffset offset) {
            Map<String, Times> drained = drained(fields);
            drained.replaceAll((instance, times) -> converted(times, offset::toLocal));
            Map<String, Long> seen = seen(fields);
            seen.replaceAll((instance, began) -> offset.toLocal(began));
            follower.read(drained, seen);
        }

        void tell(Map<String, String> fields, ClockOffset offset, List<Object> arguments) {
            drained(fields).forEach((instance, times) -> {
                if (follower.has(instance)) {
                    arguments.addAll(List.of("keep", prefix + instance, format(times)));
                }
            });
            follower.unshared()
                    .forEach((instance, times) -> arguments.addAll(
                            List.of("set", prefix + instance, format(converted(times, offset::toRedis)))));
            Map<String, Long> seen = follower.seen();
            seen.forEach(
                    (instance, began) -> arguments.addAll(List.of("seen", prefix + instance, offset.toRedis(began))));
            // The next drain must not inherit this one's start. If this gateway merely lags, the others put it back.
            seen(fields).keySet().stream()
                    .filter(instance -> follower.has(instance) && !seen.containsKey(instance))
                    .forEach(instance -> arguments.addAll(List.of("unseen", prefix + instance, "")));
        }

        private static Times converted(Times times, LongUnaryOperator convert) {
            return new Times(
                    convert.applyAsLong(times.began()),
                    times.deadline() == Times.NO_DEADLINE ? Times.NO_DEADLINE : convert.applyAsLong(times.deadline()));
        }

        private static String format(Times times) {
            return times.began() + " " + times.deadline();
        }

        private Map<String, Times> drained(Map<String, String> fields) {
            return among(fields, "operator ", parts -> new Times(Long.parseLong(parts[0]), Long.parseLong(parts[1])));
        }

        private Map<String, Long> seen(Map<String, String> fields) {
            return among(fields, "seen ", parts -> Long.parseLong(parts[0]));
        }

        private <T> Map<String, T> among(Map<String, String> fields, String kind, Function<String[], T> parse) {
            String start = kind + prefix;
            Map<String, T> byInstance = new HashMap<>();
            fields.forEach((field, value) -> {
                if (field.startsWith(start)) {
                    byInstance.put(field.substring(start.length()), parse.apply(value.split(" ", -1)));
                }
            });
            return byInstance;
        }
    }
}
