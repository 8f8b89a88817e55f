package dev.gatewaylb.ring.internal.cluster;

import com.dynatrace.hash4j.hashing.HashStream64;
import com.dynatrace.hash4j.hashing.Hashing;
import java.util.Objects;

/** Applies a service's split and drain timeout to its members, and notes when the owners of keys last changed. */
final class Rollout {

    private long shape;
    private volatile long changedAt;

    long changedAt() {
        return changedAt;
    }

    /** The service's lock is held. Call it before requests can see these members. */
    void review(Members members, long now) {
        Versions versions = members.versions();
        for (Member member : members.all()) {
            Versions.Version version = versions.of(member);
            member.changePresence(next -> {
                next.recalled = version != null && version.recalled();
                next.exclusive = version != null && version.exclusive();
                next.shareless = next.recalled
                        || (versions.divide() && !next.exclusive && (version == null || version.shareNow() == 0));
            });
        }

        HashStream64 hash =
                Hashing.xxh3_64().hashStream().putInt(members.placement().pointCount());
        boolean[] active = new boolean[members.listed().size()];
        for (int node = 0; node < active.length; node++) {
            Member member = members.listed().get(node);
            active[node] = member.state(now) == Member.State.ACTIVE;
            hash.putLong(member.token())
                    .putDouble(member.instance().weight())
                    .putBoolean(active[node])
                    .putInt(Objects.hashCode(member.version()));
        }
        if (hash.getAsLong() != shape) {
            shape = hash.getAsLong();
            changedAt = now;
        }
        // Members become settled only after the change is noted. Otherwise a rebalance would at once send them every
        // key whose turn has passed since the previous change.
        for (int node = 0; node < active.length; node++) {
            members.listed().get(node).settled = active[node];
        }
    }
}
