package dev.gatewaylb.ring.internal.http;

import static org.assertj.core.api.Assertions.assertThat;

import java.net.URI;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.http.HttpHeaders;

class ForwardingTest {

    private record Post(URI uri, HttpHeaders headers, String remoteAddress, TrustedProxies trustedProxies)
            implements RequestView {

        @Override
        public String method() {
            return "POST";
        }

        @Override
        public String originalPath() {
            return "/";
        }
    }

    private static Post from(String remote, String uri, String header, String value) {
        HttpHeaders headers = new HttpHeaders();
        headers.add(header, value);
        return new Post(URI.create(uri), headers, remote, new TrustedProxies("10\\.0\\.0\\.1"));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            203.0.113.7:51234          | 203.0.113.7
            [203.0.113.7:51234]        | 203.0.113.7
            ::FFFF:203.0.113.7         | 203.0.113.7
            ::ffff:203.0.113.7:51234   | 203.0.113.7
            [::ffff:203.0.113.7]       | 203.0.113.7
            [::ffff:203.0.113.7]:51234 | 203.0.113.7
            0:0:0:0:0:ffff:cb00:7107   | 203.0.113.7
            """)
    void anAddressLosesItsPortAndItsMapping(String reported, String key) {
        assertThat(Forwarding.ip(from(reported, "http://shop", "X-Forwarded-For", "192.0.2.1")))
                .isEqualTo(key);
    }

    @ParameterizedTest
    @CsvSource({"2001:db8::1", "[2001:db8::1]", "[2001:db8::1]:40001", "2001:DB8:0:0:0:0:0:1", "2001:0db8::0001"})
    void everySpellingOfAnIpv6AddressHasTheKeyOfADirectConnection(String spelling) {
        assertThat(List.of(
                        from(spelling, "http://shop", "X-Forwarded-For", "192.0.2.1"),
                        from("10.0.0.1", "http://shop", "X-Forwarded-For", spelling),
                        from("10.0.0.1", "http://shop", "Forwarded", "for=\"" + spelling + '"')))
                .extracting(Forwarding::ip)
                .containsOnly("2001:db8:0:0:0:0:0:1");
    }

    @ParameterizedTest
    @CsvSource({"203.0.113.7", "2001:db8:0:0:0:0:ffff:7", "fe80:0:0:0:0:0:0:1%eth0", "unknown", "a:b", "[:"})
    void anyOtherAddressIsTheKeyAsTheServerReportsIt(String reported) {
        assertThat(Forwarding.ip(from(reported, "http://shop", "X-Forwarded-For", "192.0.2.1")))
                .isEqualTo(reported);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            For="[2001:db8::7]:4711"; Host="[::1]:8443"; Proto=HTTPS | 2001:db8:0:0:0:0:0:7 | [::1]  | true
            by=x;host=my_shop.:80, for=192.0.2.1;proto=https         | 10.0.0.1             | my_shop | false
            for=_hidden;x-host=other                                 | _hidden              | shop   | false
            for=;host="";proto                                       | 10.0.0.1             | shop   | false
            ,,                                                       | 10.0.0.1             | shop   | false
            """)
    void whatTheFirstProxyLeftOutIsTheServers(String forwarded, String ip, String host, boolean secure) {
        Post request = from("10.0.0.1", "http://shop", "Forwarded", forwarded);

        assertThat(Forwarding.ip(request)).isEqualTo(ip);
        assertThat(Forwarding.host(request)).isEqualTo(host);
        assertThat(Forwarding.isSecure(request)).isEqualTo(secure);
    }

    @Test
    void aTrailingDotMakesNoOtherSite() {
        String shop = "http://shop.example.:8080";

        assertThat(CrossSite.withholds(from("192.0.2.1", shop, "Origin", shop), false))
                .isFalse();
        assertThat(CrossSite.withholds(from("192.0.2.1", shop, "Origin", "http://idp.example."), false))
                .isTrue();
    }
}
