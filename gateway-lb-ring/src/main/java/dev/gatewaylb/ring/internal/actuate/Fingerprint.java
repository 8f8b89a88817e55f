package dev.gatewaylb.ring.internal.actuate;

import com.dynatrace.hash4j.hashing.HashStream64;
import com.dynatrace.hash4j.hashing.Hashing;
import dev.gatewaylb.ring.internal.cluster.Members;
import dev.gatewaylb.ring.internal.cluster.Versions;
import dev.gatewaylb.ring.internal.placement.Placement;
import java.util.HexFormat;
import java.util.Map;
import java.util.Objects;

/**
 * Equal where two gateways have the same instances, weights, placement and split. Gateways of two releases are compared by it,
 * so it is a stored format.
 *
 * @param value 48 bits, which a metric's double holds exactly
 */
record Fingerprint(long value) {

    private static final int SPOT_BITS = 6;

    static Fingerprint of(Members members) {
        Placement placement = members.placement();
        Map<String, Double> weights = members.weights();
        HashStream64 hash = Hashing.xxh3_64().hashStream().putInt(placement.pointCount());
        for (String node : placement.nodes()) {
            hash.putString(node).putDouble(Objects.requireNonNull(weights.get(node)));
        }
        // The owners of a few positions tell one kind of placement from another.
        for (long spot = 0; spot < 1 << SPOT_BITS && !weights.isEmpty(); spot++) {
            hash.putInt(placement.owner(spot << (Long.SIZE - SPOT_BITS)));
        }
        // Without a split there are no versions, so this adds nothing.
        for (Versions.Version version : members.versions().all()) {
            if (!version.members().isEmpty()) {
                hash.putDouble(version.shareNow()).putBoolean(version.recalled());
                version.members().forEach(member -> hash.putString(member.id()));
            }
        }
        return new Fingerprint(hash.getAsLong() >>> 16);
    }

    @Override
    public String toString() {
        return HexFormat.of().toHexDigits(value, 12);
    }
}
