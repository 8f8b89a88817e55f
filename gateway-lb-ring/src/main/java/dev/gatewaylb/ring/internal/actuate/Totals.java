package dev.gatewaylb.ring.internal.actuate;

import com.dynatrace.hash4j.distinctcount.UltraLogLog;
import dev.gatewaylb.ring.internal.affinity.Affinity;
import dev.gatewaylb.ring.internal.affinity.Group;
import dev.gatewaylb.ring.internal.affinity.SeenSessions;
import dev.gatewaylb.ring.internal.affinity.Sticky;
import dev.gatewaylb.ring.internal.cluster.Member;
import dev.gatewaylb.ring.internal.cluster.Versions;
import dev.gatewaylb.ring.internal.store.PinTally;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.function.ToLongFunction;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One service's use, over this gateway and the others. */
final class Totals {
    private final ServiceSnapshot snapshot;
    private final OtherGateways others;
    private final List<PinTally> inRedis;
    private final boolean redisCounted;

    Totals(ServiceSnapshot snapshot, OtherGateways others) {
        this.snapshot = snapshot;
        this.others = others;
        List<Group> groups = snapshot.groups().stream()
                .filter(group -> group.sticky().equals(Sticky.REDIS))
                .toList();
        this.inRedis = groups.stream()
                .map(others.inRedis()::get)
                .filter(Objects::nonNull)
                .toList();
        this.redisCounted = inRedis.size() == groups.size();
    }

    /**
     * What all gateways have on one instance.
     *
     * @param pinsAtLeast the pins that could be counted
     * @param pins the same if there can be no others, and else null
     */
    record OfInstance(
            Usage here,
            Map<String, Usage> elsewhere,
            int inFlight,
            long pinsAtLeast,
            @Nullable Long pins,
            long secondsUntilLastPinExpires,
            @Nullable Long secondsSinceLastCookie,
            long secondsUntilLastCookieExpires) {
        /** False after a deadline or a recall: its pins then belong to sessions that move at their next request. */
        boolean keepsSessions() {
            return Stream.concat(Stream.of(here), elsewhere.values().stream())
                    .anyMatch(usage -> usage.takes() != Usage.Takes.NOTHING);
        }
    }

    ServiceSnapshot snapshot() {
        return snapshot;
    }

    OtherGateways others() {
        return others;
    }

    OfInstance of(Member member) {
        String id = member.id();
        Usage here = snapshot.usage(member);
        Map<String, Usage> elsewhere = new TreeMap<>();
        others.reports().forEach((gateway, report) -> {
            Usage usage = report.of(snapshot.service().id()).get(id);
            if (usage != null) {
                elsewhere.put(gateway, usage);
            }
        });
        List<Usage> all =
                Stream.concat(Stream.of(here), elsewhere.values().stream()).toList();
        // Gateways hold copies of the same pins. They outnumber the store's only while it has lost some.
        long shared =
                Math.max(inRedis.stream().mapToLong(tally -> tally.pins(id)).sum(), most(all, Usage::copies));
        long pins = shared + all.stream().mapToLong(Usage::ownPins).sum();
        long pinsLeft =
                Math.max(most(all, Usage::pinsLeft), most(inRedis, tally -> tally.lastExpiry(id) - snapshot.now()));
        return new OfInstance(
                here,
                elsewhere,
                all.stream().mapToInt(Usage::inFlight).sum(),
                pins,
                countsAllPins() ? pins : null,
                Formats.secondsUntil(pinsLeft, 0),
                all.stream()
                        .filter(usage -> usage.sinceCookie() != Usage.NEVER)
                        .map(usage -> usage.sinceCookie() / 1000)
                        .min(Comparator.naturalOrder())
                        .orElse(null),
                Formats.secondsUntil(most(all, Usage::cookieLeft), 0));
    }

    private static <T> long most(List<T> items, ToLongFunction<T> value) {
        return items.stream().mapToLong(value).max().orElse(0);
    }

    int inFlight() {
        return snapshot.members().inFlight()
                + others.reports().values().stream()
                        .flatMap(report -> report.of(snapshot.service().id()).values().stream())
                        .mapToInt(Usage::inFlight)
                        .sum();
    }

    /** The sessions that carry their own pin, as any gateway has seen them within the ttl, by the version's name. */
    Map<String, Long> estimates() {
        Map<String, UltraLogLog> merged = new HashMap<>();
        Stream.concat(
                        Stream.of(snapshot.sketches()),
                        others.reports().values().stream()
                                .map(report -> report.sketches()
                                        .getOrDefault(snapshot.service().id(), Map.of())))
                .forEach(sketches -> sketches.forEach((name, sketch) -> {
                    Versions.Version version = snapshot.members().versions().named(name);
                    if (version != null) {
                        merged.computeIfAbsent(version.name(), each -> SeenSessions.emptySketch())
                                .add(sketch);
                    }
                }));
        return merged.entrySet().stream()
                .collect(Collectors.toMap(
                        Map.Entry::getKey, each -> Math.round(each.getValue().getDistinctCountEstimate())));
    }

    boolean countsAllPins() {
        return snapshot.groups().stream().allMatch(group -> group.holder() == Affinity.Holder.NOBODY)
                || (redisCounted
                        && others.doubts().isEmpty()
                        && snapshot.groups().stream().noneMatch(Totals::unlisted));
    }

    boolean redisCounted() {
        return redisCounted;
    }

    /** Whether nobody can list the group's pins, so that a session is known only to the gateways that have served it. */
    private static boolean unlisted(Group group) {
        return group.holder().shared() && !group.sticky().isReplicated();
    }

    /** Until when such sessions may live that no running gateway has seen. */
    long secondsUntilUnseenExpire() {
        return Formats.secondsUntil(snapshot.expiry(Totals::unlisted, others.since()), snapshot.now());
    }

    /** What the counts leave out. The caller may add to the list. */
    List<String> notes() {
        List<String> notes = new ArrayList<>(others.doubts());
        if (!others.shared()) {
            notes.add("Without peers or Redis this gateway knows of no others. If there are any, ask each of them.");
        } else if (!redisCounted) {
            notes.add("The pins in Redis could not be counted just now.");
        }
        if (snapshot.groups().stream().anyMatch(group -> group.holder().stored() && unlisted(group))) {
            notes.add(
                    "The pins in the application's own store cannot be counted. Only those that a gateway has seen are known.");
        }
        if (snapshot.has(Affinity.Holder.CLIENT)) {
            notes.add((snapshot.hasSessionIds() ? "Sessions that carry their own pin" : "Cookie sessions")
                    + " cannot be counted. They show as the time since a gateway last saw one.");
            if (snapshot.service().settings().split().isOn() && secondsUntilUnseenExpire() > 0) {
                notes.add(
                        "A gateway has started or stopped within the ttl, so the estimates may lack sessions that have been idle since.");
            }
        }
        if (snapshot.suppliers().note() != null) {
            notes.add(snapshot.suppliers().note());
        }
        return notes;
    }
}
