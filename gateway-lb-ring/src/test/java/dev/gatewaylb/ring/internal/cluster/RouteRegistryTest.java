package dev.gatewaylb.ring.internal.cluster;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.gatewaylb.ring.internal.affinity.Sticky;
import dev.gatewaylb.ring.internal.route.KeySourceCheck;
import dev.gatewaylb.ring.internal.route.RouteConfig;
import dev.gatewaylb.ring.internal.store.Link;
import dev.gatewaylb.ring.internal.store.PinTable;
import dev.gatewaylb.ring.internal.store.Sharing;
import dev.gatewaylb.testing.Client;
import java.lang.reflect.Proxy;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** What a refresh of the routes and the passing of time keep, change and free. */
class RouteRegistryTest {

    private static final Duration TTL = Duration.ofMinutes(30);

    private final Bench bench = Bench.of(Sticky.MEMORY, "a", "b");
    private final PinTable pins = bench.route.group().store();
    private final AtomicInteger heard = new AtomicInteger();

    RouteRegistryTest() {
        Client.keys("user", 10).forEach(bench::request);
        bench.rings.onChange(heard::incrementAndGet);
    }

    @Test
    void theSameRoutesChangeNothing() {
        install(bench.route.config(), ServiceSettings.DEFAULT);
        heard.set(0);
        install(bench.route.config(), ServiceSettings.DEFAULT);

        assertThat(bench.rings.routes().values()).containsExactly(bench.route);
        assertThat(pins.size()).isEqualTo(10);
        assertThat(heard).hasValue(0);
    }

    @Test
    void aLowerCeilingReachesThePinsHeld() {
        install(spec(TTL, 4), ServiceSettings.DEFAULT);
        bench.rings.maintain();

        assertThat(pins.size()).isEqualTo(4);
        assertThat(heard).hasValue(1);
    }

    @Test
    void aShorterTtlReachesThePinsHeld() {
        install(spec(Duration.ofMinutes(1), bench.route.config().maxPins()), ServiceSettings.DEFAULT);
        bench.clock.advance(Duration.ofMinutes(2));
        bench.rings.maintain();

        assertThat(pins.size()).isZero();
    }

    @Test
    void aRouteThatGoesFreesItsPins() {
        bench.install(List.of(), ServiceSettings.DEFAULT);

        assertThat(pins.size()).isZero();
        assertThat(bench.rings.services()).isEmpty();
    }

    @Test
    void aRefreshWhoseLastRouteIsRefusedChangesNothingAndLeavesNoStoreOpen() {
        AtomicInteger open = new AtomicInteger();
        Link link = (Link) Proxy.newProxyInstance(
                getClass().getClassLoader(),
                new Class<?>[] {Link.class},
                (self, method, arguments) -> method.getName().equals("close") ? (Object) open.decrementAndGet() : "");
        Sharing redis = (Sharing) Proxy.newProxyInstance(
                getClass().getClassLoader(),
                new Class<?>[] {Sharing.class},
                (self, method, arguments) -> switch (method.getName()) {
                    case "mode" -> "redis";
                    case "timeout" -> TTL;
                    default -> {
                        if (open.get() > 0) {
                            throw new IllegalStateException("refused");
                        }
                        open.incrementAndGet();
                        yield link;
                    }
                });
        Bench refreshed = new Bench(spec(TTL, 10), ServiceSettings.DEFAULT, redis);
        List<RouteConfig> routes = Stream.concat(
                        Stream.of(spec(TTL, 4)),
                        Stream.of("one", "two")
                                .map(name -> Bench.spec(name, Sticky.REDIS, TTL, 10, 0, true)
                                        .of(name, name, "service", KeySourceCheck.NO_ROUTE)))
                .toList();

        assertThatThrownBy(() -> refreshed.install(routes, Bench.settings(TTL, TTL)))
                .hasMessage("refused");

        assertThat(open).hasValue(0);
        assertThat(refreshed.rings.routes().values()).containsExactly(refreshed.route);
        assertThat(refreshed.route.group().maxPins()).isEqualTo(10);
        assertThat(refreshed.service.settings()).isEqualTo(ServiceSettings.DEFAULT);
    }

    @Test
    void aChangedPlacementRebuildsTheRingAtTheNextList() {
        bench.list("a", "b");
        assertThat(bench.service.members().placement().pointCount()).isEqualTo(2 * 1024);

        install(bench.route.config(), Bench.settings(Duration.ZERO, Duration.ZERO));
        bench.list("a", "b");

        assertThat(bench.service.members().placement().pointCount()).isEqualTo(2 * 64);
    }

    @Test
    void listenersHearWhenALingeringInstanceHasGone() {
        install(bench.route.config(), Bench.settings(Duration.ZERO, Duration.ofMinutes(1)));
        bench.list("b");
        heard.set(0);

        bench.rings.maintain();
        assertThat(present()).containsExactly("b", "a");
        assertThat(heard).hasValue(0);

        bench.clock.advance(Duration.ofMinutes(1));
        assertThat(present()).containsExactly("b");
        bench.rings.maintain();
        assertThat(heard).hasValue(1);
    }

    private List<String> present() {
        return bench.service.members().present(bench.clock.millis()).stream()
                .map(Member::id)
                .toList();
    }

    private void install(RouteConfig spec, ServiceSettings settings) {
        bench.install(List.of(spec), settings);
    }

    private static RouteConfig spec(Duration ttl, long maxPins) {
        return Bench.spec("route", Sticky.MEMORY, ttl, maxPins, 0, true);
    }
}
