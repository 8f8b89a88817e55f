package dev.gatewaylb.ring.internal.store.redis;

import dev.gatewaylb.ring.internal.store.PinTable;
import dev.gatewaylb.ring.pin.Digest;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;

/**
 * What Redis has yet to hear from one store: renewals, writes made while it did not answer, and pins that it may have
 * lost. The held pins themselves record what is owed, so the queue is only a shortcut: when it overflows or Redis fails,
 * a sweep of the pins finds the same work.
 */
final class Backlog {

    static final long ALL_PARTITIONS = -1;

    private static final int MAX_QUEUED = 10_000;
    // Small enough that a request's call never waits long behind a batch.
    private static final int BATCH = 64;
    private static final long RETRY = Duration.ofSeconds(1).toNanos();

    interface Offer {
        CompletableFuture<?> send(Digest id, CachedPin held, Duration timeout);
    }

    private final PinTable<CachedPin> table;
    private final Offer offer;
    private final Queue<Digest> queue = new ConcurrentLinkedQueue<>();
    private final AtomicInteger queued = new AtomicInteger();
    private final AtomicBoolean incomplete = new AtomicBoolean();
    private final AtomicLong lostPartitions = new AtomicLong();
    private long notBefore = System.nanoTime();
    private volatile boolean sending;

    Backlog(PinTable<CachedPin> table, Offer offer) {
        this.table = table;
        this.offer = offer;
    }

    void add(Digest id) {
        if (queued.get() < MAX_QUEUED) {
            queued.incrementAndGet();
            queue.add(id);
        } else {
            incomplete.set(true);
        }
    }

    /** Has every pin offered again whose partition's bit is set. */
    void restore(long partitions) {
        lostPartitions.accumulateAndGet(partitions, (one, other) -> one | other);
    }

    boolean isEmpty() {
        return !hasWork() && !sending;
    }

    private boolean hasWork() {
        return queued.get() > 0 || incomplete.get() || lostPartitions.get() != 0;
    }

    /** Sends what is owed. It blocks, and is for one thread only. */
    void send(Duration timeout) {
        if (!hasWork() || System.nanoTime() - notBefore < 0) {
            return;
        }
        sending = true;
        long lost = lostPartitions.getAndSet(0);
        List<CompletableFuture<?>> batch = new ArrayList<>();
        try {
            for (int left = queued.get(); left > 0 && !queue.isEmpty(); left--) {
                Digest id = queue.remove();
                queued.decrementAndGet();
                CachedPin held = table.get(id);
                if (held != null && held.state != CachedPin.State.SAVED) {
                    include(batch, offer.send(id, held, timeout));
                }
            }
            finish(batch);
            if (incomplete.getAndSet(false) || lost != 0) {
                table.forEach((id, held) -> {
                    if (held.state != CachedPin.State.SAVED || (lost >>> Layout.partition(id) & 1) != 0) {
                        include(batch, offer.send(id, held, timeout));
                    }
                });
                finish(batch);
            }
        } catch (CompletionException redisFailed) {
            incomplete.set(true);
            restore(lost);
            notBefore = System.nanoTime() + RETRY;
        } finally {
            sending = false;
        }
    }

    private static void include(List<CompletableFuture<?>> batch, CompletableFuture<?> call) {
        batch.add(call);
        if (batch.size() == BATCH) {
            finish(batch);
        }
    }

    private static void finish(List<CompletableFuture<?>> batch) {
        batch.forEach(CompletableFuture::join);
        batch.clear();
    }
}
