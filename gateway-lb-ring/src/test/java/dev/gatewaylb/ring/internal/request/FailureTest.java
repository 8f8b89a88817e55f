package dev.gatewaylb.ring.internal.request;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.gatewaylb.ring.internal.cluster.Outcome;
import dev.gatewaylb.testing.BadTlsPort;
import dev.gatewaylb.testing.DarkPort;
import dev.gatewaylb.testing.Programs;
import io.netty.channel.ChannelException;
import io.netty.handler.codec.dns.DefaultDnsQuestion;
import io.netty.handler.codec.dns.DnsRecordType;
import io.netty.resolver.dns.DnsNameResolverTimeoutException;
import java.io.IOException;
import java.net.BindException;
import java.net.ConnectException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.SocketException;
import java.net.UnknownHostException;
import java.net.http.HttpClient;
import java.time.Duration;
import java.util.stream.Stream;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.springframework.http.client.ClientHttpRequestFactory;
import org.springframework.http.client.JdkClientHttpRequestFactory;
import org.springframework.http.client.SimpleClientHttpRequestFactory;
import org.springframework.web.client.RestClient;
import reactor.netty.channel.AbortedException;

/** The errors that blocking clients really throw. Only a request that was never sent may go to another instance. */
class FailureTest {

    private static final Duration CONNECT = Duration.ofMillis(200);
    private static final Duration READ = Duration.ofMillis(800);

    static Stream<Named<ClientHttpRequestFactory>> clients() {
        return withTimeouts(CONNECT, READ);
    }

    /** A handshake counts towards the connect timeout, and is slow on a busy machine. */
    static Stream<Named<ClientHttpRequestFactory>> patientClients() {
        return withTimeouts(Duration.ofSeconds(20), Duration.ofSeconds(20));
    }

    private static Stream<Named<ClientHttpRequestFactory>> withTimeouts(Duration connect, Duration read) {
        SimpleClientHttpRequestFactory simple = new SimpleClientHttpRequestFactory();
        simple.setConnectTimeout(connect);
        simple.setReadTimeout(read);
        JdkClientHttpRequestFactory jdk = new JdkClientHttpRequestFactory(
                HttpClient.newBuilder().connectTimeout(connect).build());
        jdk.setReadTimeout(read);
        return Stream.of(Named.of("HttpURLConnection", simple), Named.of("HttpClient", jdk));
    }

    @ParameterizedTest
    @MethodSource("clients")
    void aClosedPortWasSentNothing(ClientHttpRequestFactory client) {
        assertThat(failure(client, Programs.freePort())).isEqualTo(Failure.CONNECT);
    }

    @ParameterizedTest
    @MethodSource("clients")
    void aConnectThatTimesOutSentNothing(ClientHttpRequestFactory client) throws IOException {
        try (DarkPort dark = new DarkPort()) {
            assertThat(failure(client, dark.port())).isEqualTo(Failure.CONNECT_TIMEOUT);
        }
    }

    @ParameterizedTest
    @MethodSource("clients")
    void aReadThatTimesOutMayHaveArrived(ClientHttpRequestFactory client) throws IOException {
        try (ServerSocket silent = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            assertThat(failure(client, silent.getLocalPort())).isEqualTo(Failure.TIMEOUT);
        }
    }

    @ParameterizedTest
    @MethodSource("patientClients")
    void aFailedHandshakeSentNothing(ClientHttpRequestFactory client) throws Exception {
        for (BadTlsPort.Fault fault : BadTlsPort.Fault.values()) {
            try (BadTlsPort bad = new BadTlsPort(fault)) {
                assertThat(failure(client, bad.instance().getUri().toString()))
                        .as(fault.name())
                        .isEqualTo(Failure.CONNECT);
            }
        }
    }

    /** The error as NIO throws it. No test can take the network away. */
    @Test
    void anUnreachableNetworkWasSentNothing() {
        SocketException error = new SocketException("Network is unreachable");
        error.setStackTrace(new StackTraceElement[] {new StackTraceElement("sun.nio.ch.Net", "connect", null, -1)});

        assertThat(Failure.of(error)).isEqualTo(Failure.CONNECT);
        assertThat(Failure.of(new SocketException("Network is unreachable")).outcome(Sent.NOTHING))
                .isEqualTo(Outcome.REFUSED);
    }

    /** The errors as Netty and the JDK throw them. A test cannot use up its own JVM's descriptors or ports. */
    static Stream<Throwable> ownFaults() {
        UnknownHostException unresolved = new UnknownHostException("Failed to resolve 'cart'");
        unresolved.initCause(new DnsNameResolverTimeoutException(
                new InetSocketAddress(InetAddress.getLoopbackAddress(), 53),
                new DefaultDnsQuestion("cart", DnsRecordType.A),
                "query timed out"));
        return Stream.of(
                unresolved,
                new UnknownHostException("cart: Temporary failure in name resolution"),
                new ChannelException(new IOException("newSocketStream(..) failed: Zu viele offene Dateien")),
                new SocketException("Too many open files"),
                new ConnectException("connect(..) failed: Cannot assign requested address"),
                new BindException("Address already in use"));
    }

    @ParameterizedTest
    @MethodSource("ownFaults")
    void theGatewaysOwnTroubleSaysNothingOfTheInstance(Throwable error) {
        assertThat(Failure.of(new IllegalStateException(error)).outcome(Sent.NOTHING))
                .isEqualTo(Outcome.OWN_FAULT);
    }

    @Test
    void aConnectionThatClosesBeforeAnythingIsSentIsARefusal() {
        Failure closed = Failure.of(AbortedException.beforeSend());

        assertThat(closed.outcome(Sent.NOT_YET)).isEqualTo(Outcome.REFUSED);
        assertThat(closed.outcome(Sent.BODY)).as("the client's").isNull();
    }

    private static Failure failure(ClientHttpRequestFactory client, int port) {
        return failure(client, "http://127.0.0.1:" + port);
    }

    private static Failure failure(ClientHttpRequestFactory client, String uri) {
        RestClient rest = RestClient.builder().requestFactory(client).build();
        return Failure.of(catchThrowable(() -> rest.get().uri(uri).retrieve().toBodilessEntity()));
    }
}
