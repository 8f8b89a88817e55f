package dev.gatewaylb.ring.internal.store.peers;

import static org.assertj.core.api.Assertions.assertThat;

import dev.gatewaylb.ring.internal.store.DrainBoard;
import dev.gatewaylb.ring.internal.store.PinRecord;
import dev.gatewaylb.ring.internal.store.Replica;
import dev.gatewaylb.ring.pin.Digest;
import dev.gatewaylb.ring.pin.Pin;
import java.io.ByteArrayInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.security.GeneralSecurityException;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;

/** Gateways of two releases must understand each other. The values were computed outside Java. */
class WireTest {

    @Test
    void theKeyOfASecretIsFixed() throws GeneralSecurityException {
        assertThat(HexFormat.of()
                        .formatHex(PeerKeys.derive(new byte[32], "gateway")
                                .getPublic()
                                .getEncoded()))
                .isEqualTo("302a300506032b657003210029cabb2b2e6601e6298bfba1d4dbcb720d2d0484c4e62735e4d3771adece90a5");
    }

    @Test
    void jGroupsSpeaksOnlyToItsOwnMinorVersion() {
        assertThat(org.jgroups.Version.printVersion()).startsWith("5.5.");
    }

    @Test
    void pinsAreFixedBytes() throws IOException {
        Replica replica = new Replica(1, Duration.ofHours(1), 10, () -> Instant.ofEpochMilli(5_000));
        PinRecord record = new PinRecord(new Pin("a:1", 1_000, 4_000), PinRecord.Origin.CLAIM, true);
        replica.receive(new Digest(1, 2), record);

        byte[] bytes = Wire.message(Wire.Kind.PINS, 0, Wire.rows("s\0g", replica.rows(), 5_000));

        assertThat(HexFormat.of().formatHex(bytes))
                .isEqualTo(
                        "01000450494e530000000000000000000473c0806700000001000000000000000100000000000000020003613a3100000000000003e800000000000003e84301");
        Map<Digest, PinRecord> read = new HashMap<>();
        Wire.readRows(new DataInputStream(new ByteArrayInputStream(bytes, 21, bytes.length)), 5_000, read::put);
        assertThat(read).containsOnly(Map.entry(new Digest(1, 2), record));
    }

    @Test
    void countsAreFixedBytes() throws IOException {
        byte[] bytes = Wire.message(Wire.Kind.ANSWER, 7, out -> Wire.writeCounts(out, Map.of("a:1", 2)));

        assertThat(HexFormat.of().formatHex(bytes))
                .isEqualTo("010006414e535745520000000000000007000000010003613a3100000002");
        assertThat(Wire.readCounts(new DataInputStream(new ByteArrayInputStream(bytes, 17, bytes.length))))
                .isEqualTo(Map.of("a:1", 2));
    }

    @Test
    void aStatusIsFixedBytes() throws IOException {
        PeerBoard.Target target = new PeerBoard.Target("s", "a");
        Status status = new Status(
                1,
                Set.of("h:1"),
                Map.of("t", true),
                Map.of(target, new PeerBoard.Order(2, true, new DrainBoard.Times(3, 4))),
                Map.of(target, 5L));

        byte[] bytes = Wire.message(Wire.Kind.STATUS, 7, status);

        assertThat(HexFormat.of().formatHex(bytes))
                .isEqualTo(
                        "01000653544154555300000000000000070000000000000001000000010003683a3100000001000174010000000100017300016100000000000000020100000000000000030000000000000004000000010001730001610000000000000005");
        assertThat(Status.read(new DataInputStream(new ByteArrayInputStream(bytes, 17, bytes.length))))
                .isEqualTo(status);
    }

    @Test
    void theKindsKeepTheirNames() {
        assertThat(List.of(Wire.Kind.values()))
                .map(Wire.Kind::name)
                .contains("STATUS PINS READ WRITE OFFER TABLE PAGE REPORT LOCATE ANSWER REFUSAL".split(" "));
    }
}
