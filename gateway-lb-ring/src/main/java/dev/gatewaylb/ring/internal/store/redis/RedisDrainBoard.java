package dev.gatewaylb.ring.internal.store.redis;

import static java.util.stream.Collectors.toUnmodifiableSet;

import dev.gatewaylb.ring.internal.store.DrainBoard;
import dev.gatewaylb.ring.internal.store.StoreObserver.Operation;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** All services' drains, in one small hash that every gateway polls, renews and, if it is lost, restores. */
final class RedisDrainBoard implements DrainBoard {

    private static final Duration LEASE = Duration.ofMinutes(10);
    private static final Duration INTERVAL = Duration.ofMillis(400);
    private static final Script DRAINS = new Script("drains.lua");

    private final String[] key;
    private final List<Watcher> watchers = new CopyOnWriteArrayList<>();
    private final AtomicBoolean polling = new AtomicBoolean();
    private final AtomicLong calls = new AtomicLong();
    private volatile @Nullable RedisCalls link;
    private volatile String epoch = "";
    private Set<String> fields = Set.of();
    private long latestCall;

    RedisDrainBoard(Layout layout) {
        key = new String[] {layout.drains()};
    }

    void attach(RedisCalls opened) {
        link = opened;
        opened.every(INTERVAL, () -> poll(opened));
    }

    /** Nobody could undrain any more, so the drains end here. */
    void detach() {
        link = null;
        publish(calls.incrementAndGet(), List.of(""));
    }

    @Override
    public CompletableFuture<Boolean> set(String service, String instance, boolean drained) {
        RedisCalls open = link;
        return open == null
                ? CompletableFuture.completedFuture(false)
                : exchange(open, Operation.DRAIN, List.of(drained ? "set" : "clear", prefix(service) + instance));
    }

    @Override
    public synchronized Watch watch(String service, Predicate<String> present, Consumer<Set<String>> listener) {
        Watcher watcher = new Watcher(prefix(service), present, listener);
        watchers.add(watcher);
        watcher.update(fields);
        return () -> watchers.remove(watcher);
    }

    @SuppressWarnings("FutureReturnValueIgnored") // It does not fail.
    private void poll(RedisCalls open) {
        if (open.isUp() && !watchers.isEmpty() && polling.compareAndSet(false, true)) {
            exchange(open, Operation.POLL, List.of()).thenRun(() -> polling.set(false));
        }
    }

    private CompletableFuture<Boolean> exchange(RedisCalls open, Operation operation, List<String> change) {
        return open.call(operation, redis -> {
                    // On the link's one thread, so numbered in the order in which Redis runs them.
                    long call = calls.incrementAndGet();
                    return DRAINS.run(redis, key, arguments(change)).thenAccept(reply -> publish(call, reply));
                })
                .handle((done, error) -> error == null);
    }

    private String[] arguments(List<String> change) {
        List<String> arguments = new ArrayList<>(List.of(epoch, Long.toString(LEASE.toSeconds())));
        for (Watcher watcher : watchers) {
            watcher.drained.stream()
                    .filter(watcher.present)
                    .forEach(instance -> arguments.addAll(List.of("keep", watcher.prefix + instance)));
        }
        arguments.addAll(change);
        return arguments.toArray(String[]::new);
    }

    private synchronized void publish(long call, List<Object> reply) {
        if (call < latestCall) {
            return;
        }
        latestCall = call;
        epoch = (String) reply.get(0);
        Set<String> next = reply.stream().skip(1).map(String.class::cast).collect(toUnmodifiableSet());
        if (!next.equals(fields)) {
            fields = next;
            watchers.forEach(watcher -> watcher.update(next));
        }
    }

    private static String prefix(String service) {
        return Layout.escape(service) + ' ';
    }

    private static final class Watcher {
        final String prefix;
        final Predicate<String> present;
        final Consumer<Set<String>> listener;
        volatile Set<String> drained = Set.of();

        Watcher(String prefix, Predicate<String> present, Consumer<Set<String>> listener) {
            this.prefix = prefix;
            this.present = present;
            this.listener = listener;
        }

        void update(Set<String> fields) {
            Set<String> next = fields.stream()
                    .filter(field -> field.startsWith(prefix))
                    .map(field -> field.substring(prefix.length()))
                    .collect(toUnmodifiableSet());
            if (!next.equals(drained)) {
                drained = next;
                listener.accept(next);
            }
        }
    }
}
