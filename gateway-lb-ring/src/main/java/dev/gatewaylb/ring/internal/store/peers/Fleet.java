package dev.gatewaylb.ring.internal.store.peers;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.gatewaylb.ring.internal.RingClock;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import org.jgroups.Address;
import org.jspecify.annotations.Nullable;

/**
 * What this gateway knows of the others: the cluster's members with what each last said, and the listed gateways that are
 * not among them. Several threads write it, and requests read it.
 */
final class Fleet {

    /** Members speak once a second. */
    private static final long SILENCE = Duration.ofMillis(2_500).toNanos();

    /** After a merge, the time in which the tables are exchanged. */
    private static final long MERGING = Duration.ofSeconds(3).toNanos();

    /** After a pause of this process, the time in which it finds out whether the others have gone on without it. */
    private static final long WAKING = Duration.ofSeconds(8).toNanos();

    private record Heard(Status status, long at) {}

    /** The cluster's members, oldest first. */
    private record Members(Address self, List<Address> all, long since, int merges, int changes) {}

    private final RingClock clock;
    private final Map<Address, Heard> heard = new ConcurrentHashMap<>();
    private volatile @Nullable Members members;
    private volatile @Nullable List<Neighbours.Stranger> strangers;
    private volatile int surveyedAtChange;
    private volatile long tickedAt;
    private volatile long steadyFrom;
    private volatile long lastLeave;

    Fleet(RingClock clock) {
        this.clock = clock;
        this.tickedAt = clock.nanos();
        this.steadyFrom = tickedAt;
        this.lastLeave = clock.millis();
    }

    void viewChanged(Address self, List<Address> all, boolean merged) {
        Members before = members;
        if (before != null && !all.containsAll(before.all())) {
            lastLeave = clock.millis();
        }
        if (merged) {
            steadyFrom = clock.nanos() + MERGING;
        }
        heard.keySet().retainAll(all);
        members = new Members(self, all, clock.nanos(), merges() + (merged ? 1 : 0), changes() + 1);
    }

    /** Returns whether it is that member's first. */
    boolean heard(Address member, Status status) {
        return heard.put(member, new Heard(status, clock.nanos())) == null;
    }

    /** {@code changes} is as it was when the survey began. */
    void surveyed(List<Neighbours.Stranger> found, int changes) {
        strangers = found;
        surveyedAtChange = changes;
    }

    /** Call it many times a second, so that a gap shows a pause. */
    void tick() {
        long now = clock.nanos();
        if (now - tickedAt > SILENCE && !others().isEmpty()) {
            steadyFrom = now + WAKING;
        }
        tickedAt = now;
    }

    int changes() {
        Members now = members;
        return now == null ? 0 : now.changes();
    }

    int merges() {
        Members now = members;
        return now == null ? 0 : now.merges();
    }

    /** When this gateway started or last saw one leave, in epoch milliseconds. */
    long lastLeave() {
        return lastLeave;
    }

    List<Address> others() {
        Members now = members;
        return now == null
                ? List.of()
                : now.all().stream()
                        .filter(member -> !member.equals(now.self()))
                        .toList();
    }

    List<Status> statuses() {
        return others().stream()
                .map(heard::get)
                .filter(Objects::nonNull)
                .map(Heard::status)
                .toList();
    }

    List<Neighbours.Stranger> strangers() {
        return requireNonNullElse(strangers, List.of());
    }

    /** Whether it has looked for the others, and heard from each that it has joined or waited long enough for that. */
    boolean isKnown() {
        Members now = members;
        return strangers != null
                && (now == null || heard.keySet().containsAll(others()) || clock.nanos() - now.since() > SILENCE);
    }

    boolean answers(Address member) {
        Heard last = heard.get(member);
        return last != null && clock.nanos() - last.at() < SILENCE;
    }

    /** Whether nothing has changed since it last looked for strangers. */
    boolean isSettled() {
        return strangers != null && surveyedAtChange == changes() && isAwake();
    }

    /** False just after a pause or a merge. */
    boolean isAwake() {
        long now = clock.nanos();
        return now - steadyFrom >= 0 && (now - tickedAt < SILENCE || others().isEmpty());
    }

    /** Whether every gateway that may be serving is a member, and answers. */
    boolean isWhole() {
        return isSettled() && strangers().isEmpty() && others().stream().allMatch(this::answers);
    }

    /**
     * Who takes a group's writes.
     *
     * @param member null for this gateway
     * @param merges changes whenever tables may have drifted apart
     */
    record Arbiter(@Nullable Address member, boolean hasTable, int merges) {}

    /** The oldest member that has the group's table, or else the oldest that has the group at all. */
    Arbiter arbiterOf(String scope, boolean hasTable) {
        Members now = members;
        Arbiter first = null;
        for (Address member : now == null ? List.<Address>of() : now.all()) {
            boolean self = member.equals(requireNonNull(now).self());
            Heard last = heard.get(member);
            Boolean has = self
                    ? (Boolean) hasTable
                    : last == null ? null : last.status().tables().get(scope);
            if (has != null && (first == null || (has && !first.hasTable()))) {
                first = new Arbiter(self ? null : member, has, now.merges());
            }
        }
        return first != null ? first : new Arbiter(null, hasTable, 0);
    }
}
