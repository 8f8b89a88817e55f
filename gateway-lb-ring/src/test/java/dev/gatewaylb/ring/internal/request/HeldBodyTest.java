package dev.gatewaylb.ring.internal.request;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.gatewaylb.ring.internal.http.BodyBudget;
import java.util.Iterator;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import reactor.core.publisher.Mono;

class HeldBodyTest {

    private static final int MAX_BODY = 200_000;

    final BodyBudget budget = new BodyBudget(() -> MAX_BODY, 1_000_000);

    /** A client that sends these parts and then stalls. */
    HeldBody sending(String... parts) {
        Iterator<String> rest = List.of(parts).iterator();
        return new HeldBody(
                Mono.defer(() -> rest.hasNext() ? Mono.just(rest.next().getBytes(UTF_8)) : Mono.never()), budget);
    }

    @Test
    void stalledUploadsTogetherHaveABoundAndLeaveRoomForSmallBodies() {
        List<HeldBody> bodies = Stream.generate(() -> sending("{\"text\":\"" + "x".repeat(MAX_BODY / 2)))
                .limit(20)
                .toList();
        List<CompletableFuture<String>> keys =
                bodies.stream().map(body -> body.find("/id").toFuture()).toList();

        assertThat(keys).filteredOn(key -> !key.isDone()).hasSize(7);
        assertThatThrownBy(keys.get(19)::join).hasMessageContainingAll("503", "1000000 bytes");
        HeldBody small = sending("{\"id\":1}");
        assertThat(small.find("/id").block()).isEqualTo("1");

        small.close();
        bodies.forEach(HeldBody::close);
        assertThat(budget.held()).isZero();
    }

    @Test
    void nothingIsReadPastTheKeyAndWhatIsSentOnIsNoLongerHeld() {
        HeldBody body = sending("{\"i", "d\":\"k\",", "\"later\":1}");

        assertThat(body.find("/id").block()).isEqualTo("k");

        assertThat(Stream.generate(body::poll).takeWhile(Objects::nonNull).map(bytes -> new String(bytes, UTF_8)))
                .containsExactly("{\"i", "d\":\"k\",");
        assertThat(budget.held()).isZero();
    }
}
