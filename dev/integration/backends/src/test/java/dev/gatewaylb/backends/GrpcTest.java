package dev.gatewaylb.backends;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.protobuf.StringValue;
import dev.gatewaylb.testing.Certificate;
import dev.gatewaylb.testing.Client;
import dev.gatewaylb.testing.TestGateway;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.ClientInterceptors;
import io.grpc.ManagedChannel;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.MethodDescriptor.MethodType;
import io.grpc.ServerServiceDefinition;
import io.grpc.Status;
import io.grpc.TlsServerCredentials;
import io.grpc.netty.NettyChannelBuilder;
import io.grpc.netty.NettyServerBuilder;
import io.grpc.protobuf.ProtoUtils;
import io.grpc.stub.BlockingClientCall;
import io.grpc.stub.ClientCalls;
import io.grpc.stub.MetadataUtils;
import io.grpc.stub.ServerCalls;
import io.grpc.stub.StreamObserver;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.springframework.cloud.client.DefaultServiceInstance;
import org.springframework.cloud.client.ServiceInstance;

/** grpc-java's client and servers, with config/grpc.yml between them. All calls share one connection to the gateway. */
class GrpcTest {

    static final Metadata.Key<String> SESSION = Metadata.Key.of("x-session-id", Metadata.ASCII_STRING_MARSHALLER);
    static final MethodDescriptor<StringValue, StringValue> GET = method("Get", MethodType.UNARY);
    static final MethodDescriptor<StringValue, StringValue> WATCH = method("Watch", MethodType.SERVER_STREAMING);
    static final MethodDescriptor<StringValue, StringValue> CHAT = method("Chat", MethodType.BIDI_STREAMING);
    static final StringValue HELLO = StringValue.of("hello");
    static final StringValue FAIL = StringValue.of("fail");

    static Certificate certificate;

    @AutoClose
    static Cart a;

    @AutoClose
    static Cart b;

    @AutoClose
    static TestGateway gateway;

    static ManagedChannel channel;

    /** Answers each message with its name. */
    static final class Cart implements AutoCloseable {
        final StringValue name;
        final io.grpc.Server server;

        Cart(String name) throws IOException {
            this.name = StringValue.of(name);
            this.server = NettyServerBuilder.forAddress(
                            new InetSocketAddress(InetAddress.getLoopbackAddress(), 0),
                            TlsServerCredentials.newBuilder()
                                    .keyManager(certificate.keyManagers())
                                    .build())
                    .addService(ServerServiceDefinition.builder("shop.Cart")
                            .addMethod(
                                    GET,
                                    ServerCalls.asyncUnaryCall(
                                            (request, out) -> answer(request, out, FAIL.equals(request) ? 0 : 1)))
                            .addMethod(
                                    WATCH,
                                    ServerCalls.asyncServerStreamingCall((request, out) -> answer(request, out, 3)))
                            .addMethod(CHAT, ServerCalls.asyncBidiStreamingCall(this::chat))
                            .build())
                    .build()
                    .start();
        }

        void answer(StringValue request, StreamObserver<StringValue> out, int times) {
            for (int i = 0; i < times; i++) {
                out.onNext(name);
            }
            if (FAIL.equals(request)) {
                out.onError(Status.NOT_FOUND.withDescription("no such cart").asException());
            } else {
                out.onCompleted();
            }
        }

        StreamObserver<StringValue> chat(StreamObserver<StringValue> out) {
            return new StreamObserver<>() {
                @Override
                public void onNext(StringValue message) {
                    out.onNext(name);
                }

                @Override
                public void onError(Throwable cancelled) {}

                @Override
                public void onCompleted() {
                    out.onCompleted();
                }
            };
        }

        ServiceInstance instance(boolean draining) {
            return new DefaultServiceInstance(
                    name.getValue(),
                    "cart",
                    "127.0.0.1",
                    server.getPort(),
                    true,
                    Map.of("ring-id", name.getValue(), "ring-draining", "" + draining));
        }

        void stop() {
            try {
                server.shutdownNow().awaitTermination();
            } catch (InterruptedException e) {
                throw new IllegalStateException(e);
            }
        }

        @Override
        public void close() {
            stop();
        }
    }

    static MethodDescriptor<StringValue, StringValue> method(String name, MethodType type) {
        MethodDescriptor.Marshaller<StringValue> text = ProtoUtils.marshaller(StringValue.getDefaultInstance());
        return MethodDescriptor.newBuilder(text, text)
                .setFullMethodName("shop.Cart/" + name)
                .setType(type)
                .build();
    }

    @BeforeAll
    static void start(@TempDir Path directory) throws Exception {
        certificate = new Certificate();
        a = new Cart("A");
        b = new Cart("B");
        String yaml = Config.read("grpc.yml", "cart").yaml();
        gateway = TestGateway.of(yaml.substring(0, yaml.indexOf("# Stands in")))
                .properties("BACKEND_CA=" + certificate.writePem(directory.resolve("ca.pem")))
                .start();
        channel = NettyChannelBuilder.forAddress(
                        new InetSocketAddress(InetAddress.getLoopbackAddress(), gateway.port()))
                .usePlaintext()
                .build();
    }

    @AfterAll
    static void stop() {
        channel.shutdownNow();
    }

    static Channel as(String session) {
        Metadata metadata = new Metadata();
        metadata.put(SESSION, session);
        return ClientInterceptors.intercept(channel, MetadataUtils.newAttachHeadersInterceptor(metadata));
    }

    static CallOptions options() {
        return CallOptions.DEFAULT.withDeadlineAfter(60, TimeUnit.SECONDS);
    }

    static String get(String session, StringValue request) {
        return ClientCalls.blockingUnaryCall(as(session), GET, options(), request)
                .getValue();
    }

    static List<String> watch(String session, StringValue request) {
        List<String> names = new ArrayList<>();
        ClientCalls.blockingServerStreamingCall(as(session), WATCH, options(), request)
                .forEachRemaining(name -> names.add(name.getValue()));
        return names;
    }

    static String say(BlockingClientCall<StringValue, StringValue> chat) throws Exception {
        chat.write(HELLO);
        return chat.read().getValue();
    }

    @Test
    void aSessionsCallsAndStreamsStayOnItsInstanceThroughAJoinAndADrain() throws Exception {
        gateway.serve("cart", a.instance(false), b.instance(false));
        Map<String, String> homes = Client.inParallel(2, Client.keys("s", 12), session -> get(session, HELLO));
        assertThat(homes.values()).containsOnly("A", "B");
        Map<String, BlockingClientCall<StringValue, StringValue>> chats = new HashMap<>();
        for (String session : homes.keySet()) {
            chats.put(session, ClientCalls.blockingBidiStreamingCall(as(session), CHAT, options()));
            assertThat(say(chats.get(session))).isEqualTo(homes.get(session));
        }

        try (Cart c = new Cart("C")) {
            gateway.serve("cart", a.instance(true), b.instance(true), c.instance(false));

            assertThat(get("newcomer", HELLO)).isEqualTo("C");
            for (var home : homes.entrySet()) {
                BlockingClientCall<StringValue, StringValue> chat = chats.get(home.getKey());
                assertThat(get(home.getKey(), HELLO)).isEqualTo(home.getValue());
                assertThat(watch(home.getKey(), HELLO)).hasSize(3).containsOnly(home.getValue());
                assertThat(say(chat)).isEqualTo(home.getValue());
                chat.halfClose();
                assertThat(chat.read()).isNull();
            }
        }
    }

    @Test
    void aCallThatItsInstanceRefusesGoesToAnother() throws IOException {
        try (Cart dead = new Cart("dead")) {
            ServiceInstance listed = dead.instance(false);
            dead.stop();
            gateway.serve("cart", listed, b.instance(true));

            assertThat(get("unlucky", HELLO)).isEqualTo("B");
            assertThat(watch("unlucky", HELLO)).containsExactly("B", "B", "B");
        }
    }

    @Test
    void aBackendsStatusReachesTheClient() {
        gateway.serve("cart", a.instance(false), b.instance(false));

        assertThatThrownBy(() -> get("failing", FAIL)).hasMessage("NOT_FOUND: no such cart");
        assertThatThrownBy(() -> watch("failing", FAIL)).hasMessage("NOT_FOUND: no such cart");
    }
}
