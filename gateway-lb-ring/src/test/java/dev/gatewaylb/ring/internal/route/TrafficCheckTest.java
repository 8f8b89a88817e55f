package dev.gatewaylb.ring.internal.route;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gatewaylb.ring.internal.RingClock;
import dev.gatewaylb.ring.internal.Warnings;
import dev.gatewaylb.ring.internal.cluster.Service;
import dev.gatewaylb.ring.internal.cluster.ServiceSettings;
import dev.gatewaylb.ring.internal.http.CarriedValues;
import dev.gatewaylb.ring.internal.http.RequestView;
import dev.gatewaylb.testing.TestClock;
import java.net.URI;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.http.HttpHeaders;

class TrafficCheckTest {

    private record Request(String method, HttpHeaders headers, String remoteAddress) implements RequestView {

        @Override
        public URI uri() {
            return URI.create("http://shop/");
        }

        @Override
        public String originalPath() {
            return "/";
        }
    }

    final TestClock clock = new TestClock();
    final Warnings warnings = new Warnings(clock);
    RouteConfig config;
    TrafficCheck check;

    /** Arguments as {@code name=value}, with spaces between them. */
    void route(String arguments) {
        Map<String, String> raw = Stream.of(arguments.split(" "))
                .map(pair -> pair.split("="))
                .collect(Collectors.toMap(pair -> pair[0], pair -> pair[1]));
        config = RouteConfig.DEFAULT.with(raw, "").of("cart", "cart", "cart", KeySourceCheck.NO_ROUTE);
        check = new TrafficCheck(
                config, warnings, new Service("cart", ServiceSettings.DEFAULT, new RingClock(clock), () -> {}));
    }

    /** One header or none. Its # stands for the request's number. */
    static HttpHeaders header(String line, int number) {
        HttpHeaders headers = new HttpHeaders();
        if (line != null) {
            String[] parts = line.replace("#", Integer.toString(number)).split(": ", 2);
            headers.add(parts[0], parts[1]);
        }
        return headers;
    }

    void send(int count, IntFunction<Request> requests, String answer) {
        for (int i = 0; i < count; i++) {
            Request request = requests.apply(i);
            boolean hasId = config.learn() != null
                    && !CarriedValues.in(request, config.learn()).isEmpty();
            check.answered(request, config.key().read(request, false), hasId, header(answer, i));
        }
    }

    static IntFunction<Request> with(String line) {
        return i -> new Request("GET", header(line, i), "10.0.0.1");
    }

    List<String> codes() {
        return warnings.list().stream().map(Warnings.Warning::code).toList();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            key=cookie:SID sticky=none | Cookie: SID=old#  | Set-Cookie: SID=raw#            | key-issued-by-backend
            key=cookie:SID,ip sticky=none |                   | Set-Cookie: SID=raw#            | key-issued-by-backend
            key=header:Sid,host sticky=none |                   | Sid: raw#                       | key-issued-by-backend
            key=cookie:SID sticky=none | Cookie: SID=raw#  | Set-Cookie: SID=raw#; Max-Age=9 |
            key=cookie:SID sticky=none | Cookie: SID=raw#  | Set-Cookie: SID=x#; Max-Age=0   |
            key=cookie:SID sticky=none | Cookie: SID=raw#  | Set-Cookie: XSID=x#             |
            key=header:User sticky=none | User: RAW#        | User: raw#                      |
            key=header:User,host sticky=none |                   | User: anonymous                 |
            key=header:User,cookie:SID sticky=none | User: raw#        | Set-Cookie: SID=x#              |
            key=cookie:SID,ip              |                   | Set-Cookie: SID=raw#            |
            key=cookie:SID sticky=cookie   |                   | Set-Cookie: SID=raw#            |
            key=header:User                | Usr: raw#         |                                 | key-mostly-missing
            key=header:User+cookie:uid     | User: raw#        |                                 | key-mostly-missing
            learn=cookie:JSESSIONID        | Cookie: SID=raw#  | Set-Cookie: SID=raw#            | key-mostly-missing
            learn=cookie:SID               |                   | Set-Cookie: SID=raw#            |
            key=ip                         | X-Real-IP: 1.1.1.#     |                            | one-client-address
            key=ip                         | Forwarded: for=1.1.1.# |                            | one-client-address
            key=header:User,ip             | User-Agent: raw#       |                            | one-client-address
            key=ip                         |                                      |              |
            key=ip                         | X-Forwarded-For: 10.0.0.1:#          |              |
            key=ip                         | Forwarded: for="[2001:db8::1]:#"     |              |
            key=ip                         | X-Forwarded-For: 10.0.0.1, 10.9.9.#  |              |
            key=host,ip                    | X-Real-IP: 1.1.1.#                   |              |
            """)
    void aHundredRequestsShowWhatIsWrong(String arguments, String sent, String answer, String code) {
        route(arguments);
        send(100, with(sent), answer);
        assertThat(codes()).isEqualTo(Stream.ofNullable(code).toList());
        assertThat(warnings.list().toString()).doesNotContain("raw", "10.0.0.1", "1.1.1.");
    }

    @Test
    void aHundredAreEnoughWhereverTheSampleStands() {
        route("key=header:User");
        send(70, with("User: u#"), null);
        send(100, with(null), null);
        assertThat(codes()).containsExactly("key-mostly-missing");
    }

    @Test
    void someRequestsWithoutAKeyAndAnyPreflightsAreNormal() {
        route("key=header:User");
        send(100, i -> with(i % 3 == 0 ? "User: u#" : null).apply(i), null);
        send(100, i -> new Request("OPTIONS", new HttpHeaders(), "10.0.0.1"), null);
        assertThat(codes()).isEmpty();
    }

    @Test
    void oneSessionShowsThatLearnHasTheRightName() {
        route("learn=cookie:SID");
        send(1, with("Cookie: SID=1"), null);
        send(150, with(null), null);
        assertThat(codes()).isEmpty();
    }

    @Test
    void theFirstLoginEndsTheWarningThatNoRequestHasHadAnId() {
        route("learn=cookie:SID");
        send(100, with(null), null);
        assertThat(codes()).containsExactly("key-mostly-missing");
        send(1, with(null), "Set-Cookie: SID=1");
        assertThat(codes()).isEmpty();
    }

    @Test
    void aProxyWithThreeAddressesIsReportedButClientsWithTheirOwnAreNot() {
        route("key=ip");
        send(100, i -> new Request("GET", header("User-Agent: #", i), "10.0.0." + i), null);
        assertThat(codes()).isEmpty();
        send(100, i -> new Request("GET", header("User-Agent: #", i), "10.0.0." + i % 3), null);
        assertThat(codes()).containsExactly("one-client-address");
    }

    @Test
    void aBusyRouteIsLookedAtOnlySoOftenEachSecond() {
        route("key=header:User");
        send(200, with("User: u#"), null);
        send(1000, with(null), null);
        assertThat(codes()).isEmpty();
        check.renew();
        send(100, with(null), null);
        assertThat(codes()).containsExactly("key-mostly-missing");
    }

    @Test
    void aRequestThatOutlivesItsRouteRaisesNothing() {
        route("key=header:User");
        send(100, with(null), null);
        check.close();
        send(100, with(null), null);
        assertThat(codes()).isEmpty();
    }

    @Test
    void theRemedyKeepsTheOtherSourcesAndAddsPins() {
        route("key=cookie:SID,ip sticky=none");
        send(2, with(null), "Set-Cookie: SID=#");
        assertThat(warnings.list().get(0).message()).endsWith("{ key: \"cookie:SID,ip\" } } ]");
    }
}
