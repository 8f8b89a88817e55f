package dev.gatewaylb.ring.internal.store.redis;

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
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** All services' drains, in two small hashes that every gateway polls, renews and, if they are lost, restores. */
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

    RedisDrainBoard(Layout layout, Supplier<InstantSource> clock) {
        this.keys = new String[] {layout.drains(), layout.drainTimes()};
        this.clock = clock;
    }

    /** The result completes when the drains have first been read. */
    CompletableFuture<Void> attach(RedisCalls opened) {
        calls = opened;
        CompletableFuture<Void> firstRead = new CompletableFuture<>();
        opened.repeat(INTERVAL, () -> {
            if (opened.masters().isUp(Layout.DRAINS) && exchange(Operation.POLL).join()) {
                firstRead.complete(null);
            }
        });
        return firstRead;
    }

    /** Nobody could undrain any more, so the drains end here. */
    void detach() {
        calls = null;
        publish(null, List.of(""));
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
        watcher.read(fields);
        return () -> watchers.remove(watcher);
    }

    private CompletableFuture<Boolean> exchange(Operation operation, String... change) {
        RedisCalls open = calls;
        if (open == null) {
            return completedFuture(false);
        }
        // One connection answers in the order in which Redis ran the scripts, so the last reply is the latest.
        return open.call(
                        operation,
                        Layout.DRAINS,
                        redis -> DRAINS.run(redis, keys, arguments(change)).thenAccept(reply -> publish(open, reply)))
                .handle((done, error) -> error == null);
    }

    private Object[] arguments(String... change) {
        List<Object> arguments =
                new ArrayList<>(List.of(epoch, LEASE.toSeconds(), clock.get().millis()));
        watchers.forEach(watcher -> watcher.tell(fields, arguments));
        arguments.addAll(List.of(change));
        return arguments.toArray();
    }

    private synchronized void publish(@Nullable RedisCalls from, List<Object> reply) {
        if (from != calls) {
            return;
        }
        epoch = (String) reply.get(0);
        fields = Script.pairs(reply.subList(1, reply.size()));
        watchers.forEach(watcher -> watcher.read(fields));
    }

    private static String prefix(String service) {
        return Layout.escape(service) + ' ';
    }

    private record Watcher(String prefix, Follower follower) {
        void read(Map<String, String> fields) {
            follower.read(drained(fields), seen(fields));
        }

        void tell(Map<String, String> fields, List<Object> arguments) {
            drained(fields).forEach((instance, times) -> {
                if (follower.has(instance)) {
                    arguments.addAll(List.of("keep", prefix + instance, format(times)));
                }
            });
            follower.unshared()
                    .forEach((instance, times) -> arguments.addAll(List.of("set", prefix + instance, format(times))));
            Map<String, Long> seen = follower.seen();
            seen.forEach((instance, began) -> arguments.addAll(List.of("seen", prefix + instance, began)));
            // The next drain must not inherit this one's start. If this gateway merely lags, the others put it back.
            seen(fields).keySet().stream()
                    .filter(instance -> follower.has(instance) && !seen.containsKey(instance))
                    .forEach(instance -> arguments.addAll(List.of("unseen", prefix + instance, "")));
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
