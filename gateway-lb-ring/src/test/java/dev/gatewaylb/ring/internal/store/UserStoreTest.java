package dev.gatewaylb.ring.internal.store;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.gatewaylb.ring.pin.Digest;
import dev.gatewaylb.ring.pin.Pin;
import dev.gatewaylb.ring.pin.PinStore;
import dev.gatewaylb.ring.pin.PinStoreFactory;
import dev.gatewaylb.testing.TestClock;
import java.lang.reflect.Proxy;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** A user's store that misbehaves. */
class UserStoreTest {

    private static final Duration TTL = Duration.ofMinutes(80);
    private static final Duration WAIT = Duration.ofSeconds(30);

    @SuppressWarnings("FutureReturnValueIgnored")
    enum Fault {
        THROWS(() -> {
            throw new NoClassDefFoundError("broken");
        }),
        FAILS(() -> CompletableFuture.failedFuture(new IllegalStateException("down"))),
        RETURNS_NULL(() -> null),
        YIELDS_NULL(() -> CompletableFuture.completedFuture(null)),
        NEVER_ANSWERS(CompletableFuture::new),
        BLOCKS(() -> {
            new CountDownLatch(1).await();
            return null;
        });

        @SuppressWarnings("ImmutableEnumChecker")
        final Callable<Object> answer;

        Fault(Callable<Object> answer) {
            this.answer = answer;
        }
    }

    private final TestClock clock = new TestClock();
    private volatile PinTable server = PinTable.inMemory(4, TTL, 100_000, clock);

    /** One gateway, and its way to the server. */
    private final class Gateway implements PinStoreFactory {
        final AtomicInteger faultyCalls = new AtomicInteger();
        final Set<Digest> ids = ConcurrentHashMap.newKeySet();
        final List<String> events = new CopyOnWriteArrayList<>();
        final Duration timeout;
        final PinTable store;
        volatile Fault fault;

        Gateway(Duration timeout, Fault fault) {
            this.timeout = timeout;
            this.fault = fault;
            Replica replica = new Replica(4, TTL, 100_000, clock);
            this.store = new PinTable(replica, new UserStoreLink(this, "cart", "users", replica));
        }

        Gateway() {
            this(WAIT, null);
        }

        @Override
        public Duration timeout() {
            return timeout;
        }

        @Override
        public PinStore open(String service, String group, Duration ttl) {
            if (fault != null) {
                throw new IllegalStateException("cannot open");
            }
            events.add("open " + service + " " + group + " " + ttl.toMinutes());
            Class<?>[] types = {PinStore.class, AutoCloseable.class};
            return (PinStore) Proxy.newProxyInstance(getClass().getClassLoader(), types, (self, method, args) -> {
                if (method.getName().equals("close")) {
                    return events.add("close " + ttl.toMinutes());
                }
                ids.add((Digest) args[0]);
                Fault now = fault;
                if (now != null && method.getReturnType() != CompletableFuture.class) {
                    return null;
                }
                if (now != null) {
                    faultyCalls.incrementAndGet();
                    return now.answer.call();
                }
                return method.invoke(server, args);
            });
        }

        /** Does what the balancer does for a request that the ring would send to {@code owner}. */
        String request(String key, String owner) {
            Pin pin = store.cached(Digest.of(key));
            if (pin == null) {
                PinStore.Result result =
                        store.claim(Digest.of(key), owner, WAIT).join();
                if (result.written()) {
                    return result.pin().instance();
                }
                pin = result.pin();
            }
            store.renew(Digest.of(key), pin);
            return pin.instance();
        }

        Optional<String> find(String key) {
            return store.find(Digest.of(key), WAIT).join().map(Pin::instance);
        }

        void fail(Fault how) {
            fault = how;
            IntStream.range(0, 3).forEach(i -> find("nobody"));
        }

        void awaitThat(Callable<Boolean> condition) {
            await().atMost(WAIT).pollInterval(Duration.ofMillis(10)).until(() -> {
                store.maintain();
                return condition.call();
            });
        }
    }

    @ParameterizedTest
    @EnumSource
    void aFaultFailsNoCallKeepsThePinsSeenAndOverwritesNothing(Fault fault) {
        Gateway other = new Gateway();
        Gateway gateway = new Gateway(Duration.ofMillis(300), null);
        other.request("unseen", "real");
        other.request("seen", "a");
        gateway.awaitThat(() -> gateway.find("seen").isPresent());

        gateway.fail(fault);
        int calls = gateway.faultyCalls.get();

        assertThat(gateway.request("seen", "b")).isEqualTo("a");
        assertThat(gateway.store.claim(Digest.of("new"), "b", WAIT)).isCompleted();
        assertThat(gateway.request("new", "c")).isEqualTo("b");
        assertThat(gateway.request("unseen", "guess")).isEqualTo("guess");
        gateway.store.move(Digest.of("unseen"), "guess", "second guess", WAIT).join();
        assertThat(gateway.faultyCalls).hasValue(calls);

        gateway.fault = null;
        gateway.awaitThat(() -> other.find("new").equals(Optional.of("b")));
        gateway.awaitThat(() -> gateway.request("unseen", "guess").equals("real"));
        assertThat(other.find("unseen")).contains("real");
    }

    @Test
    void peekingKeepsNoCopyAndSeesWhatARequestWould() {
        Gateway other = new Gateway();
        Gateway gateway = new Gateway();
        other.request("theirs", "a");

        assertThat(gateway.store.peek(Digest.of("theirs"), WAIT).join())
                .map(Pin::instance)
                .contains("a");
        assertThat(gateway.store.size()).isZero();

        gateway.fail(Fault.FAILS);
        gateway.request("alone", "b");
        assertThat(gateway.store.peek(Digest.of("alone"), WAIT).join())
                .map(Pin::instance)
                .contains("b");
        gateway.fault = null;
        assertThat(gateway.store.peek(Digest.of("alone"), WAIT).join())
                .map(Pin::instance)
                .contains("b");
        assertThat(other.find("alone")).isEmpty();
    }

    @Test
    void writesMadeAloneReachTheStoreUnlessOthersWroteLater() {
        Gateway other = new Gateway();
        Gateway gateway = new Gateway();
        List.of("moved", "put", "removed", "moved twice").forEach(key -> gateway.request(key, "a"));
        gateway.fail(Fault.FAILS);

        gateway.store.move(Digest.of("moved"), "a", "b", WAIT).join();
        gateway.store.put(Digest.of("put"), "b", WAIT).join();
        gateway.store.remove(Digest.of("removed"), WAIT).join();
        gateway.store.move(Digest.of("moved twice"), "a", "b", WAIT).join();
        clock.advance(Duration.ofSeconds(1));
        other.store.move(Digest.of("moved twice"), "a", "c", WAIT).join();
        assertThat(gateway.find("removed")).isEmpty();
        gateway.fault = null;

        gateway.awaitThat(() -> other.find("moved").equals(Optional.of("b"))
                && other.find("put").equals(Optional.of("b"))
                && other.find("removed").isEmpty());
        assertThat(gateway.find("moved twice")).contains("c");
    }

    @Test
    void aStoreThatReturnsEmptyGetsBackThePinsInUse() {
        Gateway gateway = new Gateway();
        gateway.request("claimed", "a");
        gateway.store.put(Digest.of("learned"), "a", WAIT).join();
        gateway.fail(Fault.FAILS);
        server = PinTable.inMemory(4, TTL, 100_000, clock);
        gateway.fault = null;

        gateway.awaitThat(() -> gateway.request("claimed", "b").equals("a")
                && gateway.find("learned").isPresent()
                && server.size() == 2);
    }

    @Test
    void aPinThatOneGatewayForgetsIsNotStoredAgainByAnotherThatHasACopy() {
        Gateway one = new Gateway();
        Gateway two = new Gateway();
        List.of("forgotten", "lost").forEach(key -> two.request(key, "a"));

        one.store.remove(Digest.of("forgotten"), WAIT).join();
        server.remove(PinIds.of("cart\0users".getBytes(UTF_8), Digest.of("lost")), WAIT)
                .join();

        two.awaitThat(
                () -> two.store.cached(Digest.of("forgotten")) == null && two.store.cached(Digest.of("lost")) == null);
        assertThat(two.store.peek(Digest.of("forgotten"), WAIT).join()).isEmpty();
        assertThat(two.request("forgotten", "b")).isEqualTo("b");
        assertThat(two.request("lost", "b")).isEqualTo("a");
        assertThat(one.request("lost", "c")).isEqualTo("a");
    }

    @Test
    void theMarkerOfARemovalIsUnderAFixedId() {
        new Gateway().store.remove(Digest.of("alice"), WAIT).join();

        assertThat(server.cached(new Digest(0xb40c74687d7b230cL, 0x3118dd2012fb0198L))
                        .instance())
                .isEqualTo("removed");
    }

    @Test
    void aFailureIsNoMissUntilTheDoubtHasLastedFiveMinutes() {
        Gateway gateway = new Gateway();
        assertThat(gateway.store.search(Digest.of("id"), WAIT).join().sure()).isTrue();

        gateway.fail(Fault.FAILS);
        assertThat(gateway.store.search(Digest.of("id"), WAIT).join().sure()).isFalse();

        clock.advance(Duration.ofMinutes(5));
        gateway.store.maintain();
        assertThat(gateway.store.search(Digest.of("id"), WAIT).join().sure()).isTrue();
    }

    @Test
    void callsToAHangingStoreAreBounded() {
        Gateway gateway = new Gateway();
        gateway.request("alice", "a");
        gateway.fault = Fault.NEVER_ANSWERS;

        long waiting = IntStream.range(0, 3_000)
                .mapToObj(i -> gateway.store.claim(Digest.of("k" + i), "a", WAIT))
                .filter(claim -> !claim.isDone())
                .count();

        assertThat(waiting).isEqualTo(1_000);
    }

    @Test
    void aUseRenewsThePinInTheStore() {
        Gateway gateway = new Gateway();
        gateway.request("alice", "a");
        clock.advance(TTL.dividedBy(2));

        gateway.request("alice", "b");

        Digest id = gateway.ids.iterator().next();
        gateway.awaitThat(() -> server.cached(id).lastUsed() == clock.millis());
    }

    @Test
    void theStoreSeesAFixedIdAndNotTheKeysDigest() {
        Gateway gateway = new Gateway();

        gateway.request("alice", "a");

        assertThat(gateway.ids)
                .containsExactly(new Digest(0x3e46ba27b553f80bL, 0x08a7fbc35e39e629L))
                .doesNotContain(Digest.of("alice"));
    }

    @Test
    void aStoreIsOpenedUntilThatWorksAgainForANewTtlAndClosed() {
        Gateway gateway = new Gateway(Duration.ofMillis(300), Fault.THROWS);
        assertThat(gateway.request("alice", "a")).isEqualTo("a");
        gateway.fault = null;
        gateway.awaitThat(() -> server.size() == 1);

        gateway.store.limit(TTL, 10);
        gateway.store.limit(TTL.multipliedBy(2), 10);
        gateway.awaitThat(() -> gateway.events.size() == 3);
        gateway.store.close();

        gateway.awaitThat(() -> gateway.events.size() == 4);
        assertThat(gateway.events)
                .containsExactlyInAnyOrder("open cart users 90", "open cart users 180", "close 90", "close 180");
    }
}
