package dev.gatewaylb.benchmarks;

import dev.gatewaylb.ring.internal.affinity.IdSeal;
import dev.gatewaylb.ring.internal.affinity.OpenedSeals;
import java.nio.charset.StandardCharsets;
import java.security.GeneralSecurityException;
import java.security.SecureRandom;
import java.util.List;
import java.util.Objects;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Setup;

/** Opening a sealed id of Tomcat's length, the first time and again, beside the JDK's HMAC of that id alone. */
@SuppressWarnings("NullAway.Init")
public class SealBenchmark extends Timed {

    private static final String ID = "1A530637289A03B07199A44E8D531427";

    private final IdSeal seal = new IdSeal(List.of(new byte[32]), new byte[0]);
    private final OpenedSeals<IdSeal.Opened> remembered = new OpenedSeals<>(new SecureRandom());
    private String sealed;
    private Mac mac;

    @Setup
    public void setUp() throws GeneralSecurityException {
        sealed = seal.prefix(new IdSeal.Opened(1, 2), ID) + ID;
        mac = Mac.getInstance("HmacSHA256");
        mac.init(new SecretKeySpec(new byte[32], "HmacSHA256"));
    }

    @Benchmark
    public IdSeal.Opened open() {
        return Objects.requireNonNull(seal.open(sealed));
    }

    @Benchmark
    public IdSeal.Opened openAgain() {
        return Objects.requireNonNull(remembered.open("cart", sealed, 0, seal::open));
    }

    @Benchmark
    public byte[] bareHmac() {
        return mac.doFinal(ID.getBytes(StandardCharsets.UTF_8));
    }
}
