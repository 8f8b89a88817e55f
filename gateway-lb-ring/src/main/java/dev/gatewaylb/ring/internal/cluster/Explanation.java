package dev.gatewaylb.ring.internal.cluster;

import dev.gatewaylb.ring.pin.Pin;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Where a request would go.
 *
 * @param pin the session's pin, if it has one
 * @param next the instances that would stand in, in order
 */
public record Explanation(Decision decision, @Nullable Pin pin, List<Member> next) {

    /** Finds the stand-ins by deciding again and again, as if each instance had refused the connection. */
    static Explanation of(Visit visit, Decision first, @Nullable Set<String> eligible, int standIns) {
        List<Member> next = new ArrayList<>();
        Member member = first.member();
        while (member != null && next.size() < standIns) {
            visit.passOver(member, true);
            member = Decider.decide(visit, eligible, visit.service().now()).member();
            if (member != null) {
                next.add(member);
            }
        }
        return new Explanation(first, visit.pin(), List.copyOf(next));
    }
}
