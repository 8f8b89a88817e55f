package dev.gatewaylb.ring.internal.store.peers;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.gatewaylb.testing.DarkPort;
import dev.gatewaylb.testing.Programs;
import dev.gatewaylb.testing.SharingContract;
import dev.gatewaylb.testing.TestGateway;
import dev.gatewaylb.testing.User;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.SocketException;
import java.net.SocketTimeoutException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.UUID;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import javax.net.ssl.SSLSocket;
import org.jgroups.JChannel;
import org.jgroups.View;
import org.jgroups.conf.ClassConfigurator;
import org.jgroups.protocols.DISCARD;
import org.jgroups.protocols.DROP;
import org.jgroups.protocols.TCP;
import org.jgroups.protocols.VERIFY_SUSPECT2;
import org.jgroups.stack.ProtocolStack;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.springframework.beans.DirectFieldAccessor;

/** Two gateways on a static list. {@link PeersDrill} kills and pauses them as processes. */
@Tag("fleet")
class PeersTest extends SharingContract {

    private static final String OTHER_SECRET = Base64.getEncoder().encodeToString(new byte[32]);

    private final int[] ports = {Programs.freePort(), Programs.freePort()};

    @Override
    protected String mode() {
        return "peers";
    }

    @Override
    protected String[] properties(int gateway) {
        return listing(ports[gateway], ports);
    }

    private static String[] listing(int own, int... all) {
        return new String[] {
            "gateway.ring.peers.port=" + own,
            "gateway.ring.peers.addresses="
                    + IntStream.of(all).mapToObj(port -> "127.0.0.1:" + port).collect(Collectors.joining(", "))
        };
    }

    @Test
    void bothSidesOfAPartitionServeAndTheTablesMerge() throws Exception {
        JChannel channel = channelOf(gateways[1]);
        DISCARD network = new DISCARD();
        network.setAddress(channel.getAddress());
        channel.getProtocolStack().insertProtocol(network, ProtocolStack.Position.ABOVE, TCP.class);

        assertOutlasts(() -> network.discardAll(true), () -> network.discardAll(false));
    }

    private static JChannel channelOf(TestGateway gateway) {
        return (JChannel)
                new DirectFieldAccessor(gateway.bean(PeerSharing.class)).getPropertyValue("peers.open.stack.channel");
    }

    @Test
    void aBrokenConnectionPartsNoPeersThoughTheQuestionWhetherOneIsDeadIsLostWithIt() throws Exception {
        disagree("other");
        ProtocolStack stack = channelOf(gateways[1]).getProtocolStack();
        short verify = ClassConfigurator.getProtocolId(VERIFY_SUSPECT2.class);
        DROP network = new DROP().addDownFilter(message -> message.getHeader(verify) != null);
        stack.insertProtocol(network, ProtocolStack.Position.ABOVE, TCP.class);
        Supplier<List<View>> views = () ->
                Stream.of(gateways).map(gateway -> channelOf(gateway).getView()).toList();
        List<View> before = views.get();

        ((TCP) stack.getTransport()).clearConnections(false);

        soon().during(Duration.ofSeconds(3)).until(() -> {
            Stream.of(gateways)
                    .forEach(gateway ->
                            gateway.backendOf("/other", UUID.randomUUID().toString()));
            return true;
        });
        network.clearAllFilters();
        assertThat(views.get()).isEqualTo(before);
    }

    @Test
    void theSecretIsRotatedUnderTraffic() {
        disagree("other");
        String one = SECRET + "," + OTHER_SECRET;
        for (String secrets :
                List.of(one, OTHER_SECRET + "," + SECRET, OTHER_SECRET, OTHER_SECRET + "," + SECRET, one, SECRET)) {
            for (TestGateway gateway : gateways) {
                gateway.refresh(yaml().replace(SECRET, secrets));
                List<User> users = User.many(UUID.randomUUID().toString(), 5);
                visit(users, gateways[0], "other");
                soon().until(() ->
                        Set.copyOf(visit(users, gateways[1], "other")).equals(Set.of("A")));
            }
            if (secrets.equals(OTHER_SECRET)) {
                soon().until(() -> !shakesHands(SECRET) && shakesHands(OTHER_SECRET));
                awaitSharing();
            }
        }
        soon().until(() -> shakesHands(SECRET));
    }

    private boolean shakesHands(String secret) {
        try (SSLSocket socket = new PeerKeys(List.of(Base64.getDecoder().decode(secret)), "").clientSocket()) {
            socket.connect(new InetSocketAddress(InetAddress.getLoopbackAddress(), ports[0]));
            socket.startHandshake();
            return true;
        } catch (IOException refused) {
            return false;
        }
    }

    @Test
    void aGatewayWithTheWrongSecretLearnsNothingAndChangesNothing() {
        List.of("other", "drain").forEach(this::disagree);
        assertThat(gateways[0].backendOf("/other", "guess")).isEqualTo("A");

        try (TestGateway stranger = TestGateway.of(yaml().replace(SECRET, OTHER_SECRET))
                .properties(listing(Programs.freePort(), ports))
                .start()) {
            assertGuesses(stranger);
            assertThat(stranger.backendOf("/other", "theirs")).isEqualTo("B");
            prefer(stranger, "drain", a);
            assertThat(drain(stranger, "true"))
                    .contains("\"drainReaches\":\"this gateway\"", "does not answer on its port for peers");

            awaitSharing();
            assertThat(gateways[0].backendOf("/other", "theirs")).isEqualTo("A");
            assertThat(gateways[0].backendOf("/drain", "theirs")).isEqualTo("A");
        }
    }

    /** This client trusts the gateway, as one that means harm would. */
    @Test
    void thePortRefusesAClientThatLacksTheSecret() throws IOException {
        List<byte[]> secrets =
                Stream.of(OTHER_SECRET, SECRET).map(Base64.getDecoder()::decode).toList();
        try (SSLSocket socket = new PeerKeys(secrets, "").clientSocket()) {
            socket.connect(new InetSocketAddress(InetAddress.getLoopbackAddress(), ports[0]));

            assertThatThrownBy(() -> socket.getInputStream().read())
                    .isInstanceOf(IOException.class)
                    .isNotInstanceOf(SocketTimeoutException.class);
        }
    }

    @Test
    void garbageAndStalledConnectionsCostBoundedThreadsAndKeepNoGatewayOut() throws IOException {
        Random random = new Random(1);
        List<Socket> stalled = new ArrayList<>();
        try {
            for (int i = 0; i < 200; i++) {
                stalled.add(new Socket(InetAddress.getLoopbackAddress(), ports[0]));
                try (Socket socket = new Socket(InetAddress.getLoopbackAddress(), ports[0])) {
                    byte[] garbage = new byte[1 + random.nextInt(2_000)];
                    random.nextBytes(garbage);
                    // The start of a handshake, or JGroups' own greeting.
                    socket.getOutputStream().write(i % 2 == 0 ? new byte[] {22, 3, 3} : "bela".getBytes(UTF_8));
                    socket.getOutputStream().write(garbage);
                } catch (SocketException closed) {
                    // The gateway has refused it already.
                }
            }
            assertThat(Thread.getAllStackTraces().keySet())
                    .filteredOn(thread -> thread.getName().startsWith("ring-peers-port"))
                    .hasSizeLessThan(60);
            disagree("other");
            gateways[0].backendOf("/other", "before");

            gateways[1].close();
            gateways[1] = start(1);

            prefer(gateways[1], "other", b);
            assertThat(gateways[1].backendOf("/other", "before")).isEqualTo("A");
        } finally {
            for (Socket socket : stalled) {
                socket.close();
            }
        }
    }

    @Test
    void aGatewayWhosePeersPortIsBlockedStartsAloneAndWarns() throws IOException {
        try (DarkPort blocked = new DarkPort();
                TestGateway gateway = TestGateway.of(yaml())
                        .properties(listing(Programs.freePort(), blocked.port()))
                        .start()) {
            assertGuesses(gateway);
            assertThat(state(gateway)).contains("no contact with 127.0.0.1:" + blocked.port());
        }
    }

    @Test
    void aPortThatIsGivenAndTakenStopsStartUp() {
        assertThatThrownBy(() -> start(0))
                .hasStackTraceContaining("The port for other gateways, " + ports[0] + ", cannot be opened");
    }
}
