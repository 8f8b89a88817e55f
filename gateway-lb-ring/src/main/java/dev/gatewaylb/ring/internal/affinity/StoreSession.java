package dev.gatewaylb.ring.internal.affinity;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.gatewaylb.ring.internal.RingClock;
import dev.gatewaylb.ring.internal.cluster.Member;
import dev.gatewaylb.ring.internal.store.PinTable;
import dev.gatewaylb.ring.pin.Digest;
import dev.gatewaylb.ring.pin.Pin;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A session whose pin is in a group's store, under the digest of its key. One that a former group has stays there. */
class StoreSession extends Session {

    /** Requests that come this soon after the first may belong to it, as when a room's members join together. */
    private static final long BEGINNING_MILLIS = 10_000;

    final StoreAffinity affinity;

    private final List<Group> groups;

    @Nullable
    Digest digest;

    /** The table that has the pin, or is to get it. */
    volatile PinTable table;

    private boolean searched;
    private boolean renewalWaits;
    private int waitedMicros;

    StoreSession(StoreAffinity affinity, List<Group> groups, @Nullable String key) {
        super(groups.get(0), null, null);
        this.groups = groups;
        this.table = group.openedStore();
        this.affinity = affinity;
        useKey(key);
    }

    final void useKey(@Nullable String next) {
        key = next;
        digest = next == null ? null : Digest.of(next);
        searched = false;
    }

    @Override
    public boolean claims() {
        return key != null;
    }

    @Override
    public CompletableFuture<Void> find(Search search, long now) {
        Digest at = digest;
        if (search == Search.EVERYWHERE) {
            return askServer();
        }
        if (search == Search.WITHOUT_A_TRACE) {
            return at == null ? DONE : look(at, groups, true).thenAccept(this::take);
        }
        Pin cached = at == null ? null : table.cached(at, now);
        if (cached != null) {
            pin = cached;
        }
        return pin != null
                ? DONE
                : at == null || groups.size() == 1
                        ? storeStarted()
                        : storeStarted().thenCompose(done -> lookInFormerGroups(at, now));
    }

    /** The route's own table is not asked, since a claim does that. */
    private CompletableFuture<Void> lookInFormerGroups(Digest at, long now) {
        Held held = cached(at, now);
        return (held != null ? completedFuture(held) : look(at, groups.subList(1, groups.size()), false))
                .thenAccept(this::take);
    }

    /** A pin, and its table. */
    record Held(PinTable table, PinTable.Found found) {}

    final void take(Held held) {
        if (held.found().pin() != null) {
            table = held.table();
            pin = held.found().pin();
        }
    }

    /** The first pin that this process has for the key. */
    final @Nullable Held cached(Digest at, long now) {
        for (Group each : groups) {
            Pin found = each.openedStore().cached(at, now);
            if (found != null) {
                return new Held(each.openedStore(), new PinTable.Found(found, true));
            }
        }
        return null;
    }

    final CompletableFuture<Held> look(Digest at, boolean peeks) {
        return look(at, groups, peeks);
    }

    /** Asks at once for every table but the former ones that are known to be empty, as nearly all are. */
    private CompletableFuture<Held> look(Digest at, List<Group> among, boolean peeks) {
        return ask(timeout -> {
            CompletableFuture<Held> first = completedFuture(new Held(table, new PinTable.Found(null, true)));
            for (Group each : among) {
                PinTable store = each.openedStore();
                if (each.equals(group) || !store.isEmptyEverywhere()) {
                    CompletableFuture<PinTable.Found> next = peeks
                            ? store.peek(at, timeout).thenApply(found -> new PinTable.Found(found.orElse(null), true))
                            : store.search(at, timeout);
                    first = first.thenCombine(
                            next,
                            (held, found) -> held.found().pin() != null || (found.pin() == null && found.sure())
                                    ? held
                                    : new Held(store, found));
                }
            }
            return first;
        });
    }

    @Override
    public boolean isInDoubt(boolean strict) {
        return strict && pin == null && digest != null && table.isMissing();
    }

    @Override
    public boolean isGuess() {
        return !table.isAgreed(requireNonNull(digest));
    }

    /** Else a decision could place the session on an instance that the other gateways drain. */
    final CompletableFuture<Void> storeStarted() {
        return table.started(affinity.timeout);
    }

    private CompletableFuture<Void> askServer() {
        Digest at = digest;
        if (at == null || pin != null || searched) {
            return DONE;
        }
        searched = true;
        return ask(timeout -> table.find(at, timeout)).thenAccept(found -> pin = found.orElse(null));
    }

    @Override
    public CompletableFuture<Boolean> pinTo(String instance) {
        Digest at = requireNonNull(digest);
        Pin from = pin;
        return ask(timeout -> from == null
                        ? table.claim(at, instance, timeout)
                        : table.move(at, from.instance(), instance, timeout))
                .thenApply(result -> {
                    pin = result.pin();
                    return result.written();
                });
    }

    @Override
    public CompletableFuture<Void> pinIssued(String issued, Member issuer) {
        Digest at = Digest.of(issued);
        return cached(at, group.service().now()) != null
                ? DONE
                : group.openedStore().claim(at, issuer.id(), affinity.timeout).thenAccept(result -> {});
    }

    @Override
    public CompletableFuture<Void> forget(Duration wait) {
        return table.remove(requireNonNull(digest), wait);
    }

    @Override
    public CompletableFuture<Void> release() {
        Digest at = digest;
        return at == null ? DONE : ask(timeout -> table.remove(at, timeout));
    }

    /** While the first request may yet be refused, another counts only once the instance has not refused it too. */
    @Override
    public void used(@Nullable Member member, boolean renews, long now) {
        if (renews && digest != null && pin != null) {
            renewalWaits = member != null
                    && pin.lastUsed() <= pin.created()
                    && now - pin.created()
                            < Math.min(BEGINNING_MILLIS, group.ttl().toMillis() / 8);
            if (!renewalWaits) {
                table.renew(digest, pin, now);
            }
        }
    }

    @Override
    @SuppressWarnings("FutureReturnValueIgnored") // A store's futures do not fail.
    public void answeredBy(Member member, boolean refused) {
        Digest at = digest;
        Pin followed = pin;
        if (renewalWaits && !refused && at != null && followed != null) {
            boolean dropped = followed.instance().equals(member.id())
                    && table.hasRefusals()
                    && table.refusedAt(at, member.token()) >= followed.created();
            (dropped ? table.claim(at, member.id(), affinity.timeout) : DONE).thenRun(() -> table.renew(at, followed));
        }
        renewalWaits = false;
    }

    @Override
    public CompletableFuture<?> refusedBy(Member member) {
        Digest at = requireNonNull(digest);
        if (!table.isUnused(at, member.id())) {
            return DONE;
        }
        pin = null;
        searched = true;
        return CompletableFuture.allOf(
                table.markRefusal(at, member.token(), affinity.timeout), table.remove(at, affinity.timeout));
    }

    @Override
    @SuppressWarnings("FutureReturnValueIgnored") // A store's futures do not fail.
    synchronized void keepAlive() {
        Digest at = digest;
        if (at != null && pin != null) {
            Pin held = table.cached(at);
            (held != null ? completedFuture(Optional.of(held)) : table.find(at, affinity.timeout))
                    .thenAccept(found -> found.ifPresent(live -> table.renew(at, live)));
        }
    }

    @Override
    synchronized @Nullable String movedTo() {
        Pin held = digest == null ? null : table.lastKnown(digest);
        return held == null || pin == null || held.instance().equals(pin.instance()) ? null : held.instance();
    }

    /** All of a request's calls to the store share one timeout. */
    final <T> CompletableFuture<T> ask(Function<Duration, CompletableFuture<T>> call) {
        RingClock clock = group.service().clock();
        Duration left = affinity.timeout.minusNanos(waitedMicros * 1000L);
        long start = clock.nanos();
        CompletableFuture<T> answer = call.apply(left.isNegative() ? Duration.ZERO : left);
        return answer.isDone()
                ? answer
                : answer.whenComplete((value, error) -> waitedMicros += (int) ((clock.nanos() - start) / 1000));
    }
}
