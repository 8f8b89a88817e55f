package dev.gatewaylb.ring.internal.http;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.http.HttpHeaders;

class IdScannerTest {

    final HttpHeaders headers = new HttpHeaders();
    final List<String> ids = new ArrayList<>();

    IdScanner scanner() {
        return new NamedIdScanner("sid", headers, id -> {
            ids.add(id);
            return completedFuture("SEAL.");
        });
    }

    static String text(CompletableFuture<byte[]> bytes) {
        return new String(bytes.join(), UTF_8);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            0{"sid":"abc","x":1}        | abc | 0{"sid":"SEAL.abc","x":1}
            { "sid" : "abc" }           | abc | { "sid" : "SEAL.abc" }
            data: /m?a=1&sid=a%2Fb&c=2  | a/b | data: /m?a=1&sid=SEAL.a%2Fb&c=2
            sid=abc                     | abc | sid=SEAL.abc
            xsid=no&sid=&sid=yes;sid=no | yes | xsid=no&sid=&sid=SEAL.yes;sid=no
            {"sid":"cut off             |     | {"sid":"cut off
            {"sid":null}                |     | {"sid":null}
            """)
    void theResultIsTheSameWhereverTheBodyIsCut(String body, String id, String passed) {
        for (int cut = 0; cut <= body.length(); cut++) {
            ids.clear();
            IdScanner scanner = scanner();

            assertThat(text(scanner.next(body.substring(0, cut).getBytes(UTF_8)))
                            + text(scanner.next(body.substring(cut).getBytes(UTF_8)))
                            + text(scanner.end()))
                    .isEqualTo(passed);
            assertThat(ids).isEqualTo(Stream.ofNullable(id).toList());
        }
    }

    @Test
    void aStreamIsHeldOnlyInsideItsIdAndUntilThatIsPinned() {
        CompletableFuture<String> pinned = new CompletableFuture<>();
        IdScanner scanner = new NamedIdScanner("sid", headers, id -> pinned);

        assertThat(text(scanner.next(": hello\n\n".getBytes(UTF_8)))).isEqualTo(": hello\n\n");
        assertThat(text(scanner.next("data: ?sid=ab".getBytes(UTF_8)))).isEqualTo("data: ?sid=");
        CompletableFuture<byte[]> rest = scanner.next("c\n\n".getBytes(UTF_8));
        assertThat(rest).isNotDone();
        pinned.complete("");
        assertThat(text(rest)).isEqualTo("abc\n\n");
    }

    @Test
    void onlyTheBytesThatCompleteAJsonIdWaitAndOnlyUntilItIsPinned() {
        headers.set("Content-Type", "text/event-stream");
        CompletableFuture<Void> pinned = new CompletableFuture<>();
        IdScanner scanner = new JsonIdScanner("/id", headers, id -> {
            ids.add(id);
            return pinned;
        });

        assertThat(text(scanner.next("data: [DONE]\r\n\r\ndata: {\"id\":\"a".getBytes(UTF_8))))
                .endsWith("\"a");
        CompletableFuture<byte[]> rest = scanner.next("b\"}\r\n\r\n".getBytes(UTF_8));
        assertThat(rest).isNotDone();
        pinned.complete(null);

        assertThat(text(rest)).isEqualTo("b\"}\r\n\r\n");
        text(scanner.next("data: {\"id\":\"ab\"}\n\n: {\"id\":\"comment\"}\n\ndata:{\"id\":2}\n\n".getBytes(UTF_8)));
        assertThat(ids).containsExactly("ab", "2");
    }
}
