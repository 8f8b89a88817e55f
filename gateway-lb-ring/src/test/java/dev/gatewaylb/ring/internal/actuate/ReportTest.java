package dev.gatewaylb.ring.internal.actuate;

import static org.assertj.core.api.Assertions.assertThat;

import com.dynatrace.hash4j.distinctcount.UltraLogLog;
import dev.gatewaylb.ring.internal.affinity.SeenSessions;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ReportTest {
    static final String TEXT = "1\nmy+cart 10.0.0.1%3A8080 pinned 1 2 3 4000 -1 0";
    static final Report REPORT = new Report(
            Map.of("my cart", Map.of("10.0.0.1:8080", new Usage(Usage.Takes.PINNED, 1, 2, 3, 4000, Usage.NEVER, 0))),
            Map.of());

    @Test
    void theFormatIsFixedAndMayGrowAtALinesEnd() {
        assertThat(REPORT.text()).isEqualTo(TEXT);
        assertThat(Report.parse(TEXT)).isEqualTo(REPORT);
        assertThat(Report.parse(TEXT + " more")).isEqualTo(REPORT);
        assertThat(Stream.of(Usage.Takes.values()).map(Formats::label))
                .containsExactly("all", "fallback", "pinned", "nothing");
    }

    @Test
    void aSketchIsALineForAnInstanceWithNoName() {
        UltraLogLog sketch = SeenSessions.emptySketch().add(0x0008_0000_0000_0000L);
        String text = "1\ncart  nothing 0 0 0 0 -1 0 v+2 L" + "A".repeat(5461) + "==";
        assertThat(new Report(Map.of(), Map.of("cart", Map.of("v 2", sketch))).text())
                .isEqualTo(text);
        assertThat(Report.parse(text).sketches().get("cart").get("v 2").getState())
                .isEqualTo(sketch.getState());
        assertThat(Report.parse(text.substring(0, 100))).isNull();
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "2\ncart a pinned 0 0 0 0 0 0", "1\ncart a pinned 0", "1\ncart a some 0 0 0 0 0 0"})
    void whatCannotBeReadIsNotTakenForAnEmptyReport(String text) {
        assertThat(Report.parse(text)).isNull();
    }

    @Test
    void aReportThatIsTooLongIsNotCutShort() {
        Usage usage = REPORT.of("my cart").get("10.0.0.1:8080");
        Map<String, Usage> many = IntStream.rangeClosed(0, Report.MOST_LINES)
                .boxed()
                .collect(Collectors.toMap(String::valueOf, number -> usage));

        assertThat(Report.parse(new Report(Map.of("cart", many), Map.of()).text()))
                .isNull();
    }
}
