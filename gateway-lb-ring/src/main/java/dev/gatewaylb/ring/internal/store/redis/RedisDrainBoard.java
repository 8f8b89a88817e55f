package dev.gatewaylb.ring.internal.store.redis;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.stream.Collectors.toUnmodifiableSet;

import dev.gatewaylb.ring.internal.store.DrainBoard;
import dev.gatewaylb.ring.internal.store.StoreObserver.Operation;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** All services' drains, in one small hash that every gateway polls, renews and, if it is lost, restores. */
final class RedisDrainBoard implements DrainBoard {

    private static final Duration LEASE = Duration.ofMinutes(10);
    private static final Duration INTERVAL = Duration.ofMillis(400);
    private static final Script DRAINS = Script.named("drains.lua");

    private final String[] key;
    private final List<Watcher> watchers = new CopyOnWriteArrayList<>();
    private volatile @Nullable RedisCalls calls;
    private volatile String epoch = "";
    private volatile Set<String> fields = Set.of();

    RedisDrainBoard(Layout layout) {
        key = new String[] {layout.drains()};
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
    public CompletableFuture<Boolean> set(String service, String instance, boolean drained) {
        return exchange(Operation.DRAIN, drained ? "set" : "clear", prefix(service) + instance);
    }

    @Override
    public synchronized Watch watch(String service, Predicate<String> present, Consumer<Set<String>> listener) {
        Watcher watcher = new Watcher(prefix(service), present, listener);
        watchers.add(watcher);
        watcher.update(Set.of(), fields);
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
                        redis -> DRAINS.run(redis, key, arguments(change)).thenAccept(reply -> publish(open, reply)))
                .handle((done, error) -> error == null);
    }

    private Object[] arguments(String... change) {
        List<Object> arguments = new ArrayList<>(List.of(epoch, LEASE.toSeconds()));
        for (Watcher watcher : watchers) {
            watcher.among(fields).stream()
                    .filter(watcher.present)
                    .forEach(instance -> arguments.addAll(List.of("keep", watcher.prefix + instance)));
        }
        arguments.addAll(List.of(change));
        return arguments.toArray();
    }

    private synchronized void publish(@Nullable RedisCalls from, List<Object> reply) {
        if (from != calls) {
            return;
        }
        epoch = (String) reply.get(0);
        Set<String> next = reply.stream().skip(1).map(String.class::cast).collect(toUnmodifiableSet());
        watchers.forEach(watcher -> watcher.update(fields, next));
        fields = next;
    }

    private static String prefix(String service) {
        return Layout.escape(service) + ' ';
    }

    private record Watcher(String prefix, Predicate<String> present, Consumer<Set<String>> listener) {

        Set<String> among(Set<String> fields) {
            return fields.stream()
                    .filter(field -> field.startsWith(prefix))
                    .map(field -> field.substring(prefix.length()))
                    .collect(toUnmodifiableSet());
        }

        void update(Set<String> before, Set<String> after) {
            if (!among(after).equals(among(before))) {
                listener.accept(among(after));
            }
        }
    }
}
