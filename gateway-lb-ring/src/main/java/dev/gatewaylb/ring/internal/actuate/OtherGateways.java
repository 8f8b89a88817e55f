package dev.gatewaylb.ring.internal.actuate;

import dev.gatewaylb.ring.internal.affinity.Group;
import dev.gatewaylb.ring.internal.store.PinTally;
import java.util.List;
import java.util.Map;

/**
 * What this gateway has just learned beyond itself.
 *
 * @param shared whether it shares Redis or listens for peers. If not, it knows of no other gateway.
 * @param reports by gateway
 * @param doubts each reason why the reports may not be all
 * @param since sessions that were last seen before this time are in no report
 * @param inRedis the groups whose pins in Redis could be counted
 */
record OtherGateways(
        boolean shared, Map<String, Report> reports, List<String> doubts, long since, Map<Group, PinTally> inRedis) {

    /** Whom a verdict speaks for. When it shares, that is always all, because a doubt makes it "not safe". */
    String verdictCovers() {
        return shared ? Formats.EVERY : Formats.LOCAL;
    }

    String countsCover() {
        if (shared && doubts.isEmpty()) {
            return Formats.EVERY;
        }
        return reports.isEmpty() ? Formats.LOCAL : "some gateways";
    }
}
