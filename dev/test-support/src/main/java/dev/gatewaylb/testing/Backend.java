package dev.gatewaylb.testing;

import static com.github.tomakehurst.wiremock.client.WireMock.any;
import static com.github.tomakehurst.wiremock.client.WireMock.anyUrl;
import static com.github.tomakehurst.wiremock.client.WireMock.ok;

import com.github.tomakehurst.wiremock.WireMockServer;
import com.github.tomakehurst.wiremock.core.Options;
import com.github.tomakehurst.wiremock.core.WireMockConfiguration;
import org.springframework.cloud.client.ServiceInstance;

/** A WireMock server on loopback that answers every request with its own name, unless a stub says otherwise. */
public final class Backend implements AutoCloseable {

    private static final int LAST_RESORT = 10;

    private final String name;
    private final int port = Programs.freePort();
    private final WireMockServer server;

    public Backend(String name) {
        this.name = name;
        this.server = new WireMockServer(WireMockConfiguration.options()
                .bindAddress("127.0.0.1")
                .port(port)
                .jettyAcceptors(1)
                .containerThreads(32)
                .jettyStopTimeout(1L)
                .jettyHeaderRequestSize(64 * 1024)
                .http2PlainDisabled(true)
                .gzipDisabled(true)
                .stubRequestLoggingDisabled(true)
                .useChunkedTransferEncoding(Options.ChunkedEncodingPolicy.NEVER)
                .maxRequestJournalEntries(100));
        server.start();
        reset();
    }

    public String name() {
        return name;
    }

    public int port() {
        return port;
    }

    /** Its identity on the ring, unless it is given a {@code ring-id}. */
    public String address() {
        return "127.0.0.1:" + port;
    }

    /** For more stubs, and the last hundred requests. */
    public WireMockServer wireMock() {
        return server;
    }

    /** Its entry in a registry, with metadata as names and values in turn. */
    public ServiceInstance instance(String... metadata) {
        return TestRegistry.instance(port, metadata);
    }

    /** Listens again, on the same port. */
    public void restart() {
        if (!server.isRunning()) {
            server.start();
        }
    }

    /** Drops its connections and refuses new ones. */
    public void kill() {
        server.stop();
    }

    /** Running, with no stubs but its name and no requests on record. */
    public void reset() {
        restart();
        server.resetAll();
        server.stubFor(any(anyUrl()).atPriority(LAST_RESORT).willReturn(ok(name)));
    }

    @Override
    public void close() {
        kill();
    }
}
