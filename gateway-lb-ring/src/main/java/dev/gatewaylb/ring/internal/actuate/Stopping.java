package dev.gatewaylb.ring.internal.actuate;

import dev.gatewaylb.ring.internal.Printable;
import dev.gatewaylb.ring.internal.cluster.Drain;
import dev.gatewaylb.ring.internal.cluster.Member;
import dev.gatewaylb.ring.internal.discovery.RegisteredInstance;
import dev.gatewaylb.ring.internal.route.Drains;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Says whether stopping an instance would break anything. When in doubt, it would. */
final class Stopping {
    private static final int MOST_METADATA = 64;
    private static final Pattern USER_INFO = Pattern.compile("(?<=://)[^/@\\s]+(?=@)");

    private final Drains drains;

    Stopping(Drains drains) {
        this.drains = drains;
    }

    Answers.Stop of(Totals totals, Member member) {
        ServiceSnapshot snapshot = totals.snapshot();
        Totals.OfInstance use = totals.of(member);
        List<String> waitingFor = waitingFor(totals, use);
        List<String> notes = totals.notes();
        boolean shared = drains.shared(snapshot.service(), member.id());
        if (member.drained() && !shared) {
            notes.add(
                    totals.others().shared()
                            ? "This drain has not reached every gateway. It does as soon as Redis or the peers answer, unless this gateway restarts first."
                            : "This drain is local: no other gateway knows of it, and it ends when this one restarts. Drain the instance on each gateway, or by its metadata.");
        }
        if (member.instance().draining()) {
            notes.add("The registry drains this instance, which an undrain here does not change.");
        }
        if (member.shareless()) {
            notes.add("The split gives its version no new sessions, which an undrain here does not change.");
        }
        Long deadline = deadline(member);
        return new Answers.Stop(
                snapshot.service().id(),
                member.id(),
                member.instance().address(),
                member.version(),
                member.state(snapshot.now()).label(),
                drainedBy(member),
                !member.drained() ? null : shared ? Formats.EVERY : Formats.LOCAL,
                deadline == null ? null : Formats.time(deadline),
                deadline == null ? null : Formats.secondsUntil(deadline, snapshot.now()),
                waitingFor.isEmpty(),
                totals.others().verdictCovers(),
                waitingFor,
                totals.others().countsCover(),
                use.inFlight(),
                use.pins(),
                use.pinsAtLeast(),
                use.secondsUntilLastPinExpires(),
                use.secondsSinceLastCookie(),
                metadata(member),
                notes);
    }

    static @Nullable String drainedBy(Member member) {
        return member.drained()
                ? "operator"
                : member.instance().draining() ? "registry" : member.shareless() ? "split" : null;
    }

    static @Nullable Long deadline(Member member) {
        Drain drain = member.drain();
        return drain != null && drain.hasDeadline() ? drain.deadline() : null;
    }

    /** Empty if it is safe to stop. */
    static List<String> waitingFor(Totals totals, Totals.OfInstance use) {
        List<String> reasons = new ArrayList<>();
        if (use.here().takes() == Usage.Takes.ALL) {
            reasons.add("It is not draining, so new sessions can arrive.");
        } else if (use.here().takes() == Usage.Takes.FALLBACK) {
            reasons.add("No other instance is available, so it still takes new sessions.");
        } else {
            gateways(use, Usage.Takes.ALL)
                    .ifPresent(
                            names -> reasons.add("It is not draining on " + names + ", so new sessions can arrive."));
            gateways(use, Usage.Takes.FALLBACK)
                    .ifPresent(names -> reasons.add(
                            "No other instance is available to " + names + ", so it still takes new sessions."));
        }
        if (use.inFlight() > 0) {
            reasons.add("It has " + Formats.count(use.inFlight(), "request") + " in flight.");
        }
        if (use.keepsSessions()) {
            reasons.addAll(sessions(totals, use));
        }
        reasons.addAll(totals.others().doubts());
        return reasons;
    }

    private static Optional<String> gateways(Totals.OfInstance use, Usage.Takes takes) {
        List<String> names = use.elsewhere().entrySet().stream()
                .filter(each -> each.getValue().takes() == takes)
                .map(Map.Entry::getKey)
                .toList();
        return names.isEmpty() ? Optional.empty() : Optional.of(Printable.list(names));
    }

    private static List<String> sessions(Totals totals, Totals.OfInstance use) {
        List<String> reasons = new ArrayList<>();
        if (use.pinsAtLeast() > 0) {
            reasons.add("It has " + (use.pins() == null ? "at least " : "") + Formats.count(use.pinsAtLeast(), "pin")
                    + ". Unless used again, the last expires in " + Formats.span(use.secondsUntilLastPinExpires())
                    + ".");
        } else if (!totals.redisCounted()) {
            reasons.add("Its pins in Redis could not be counted just now.");
        }
        if (use.secondsUntilLastCookieExpires() > 0) {
            reasons.add((totals.snapshot().hasSessionIds()
                            ? "It has a session. Unless used again, that counts as over in "
                            : "It has a cookie session. Unless used again, that expires in ")
                    + Formats.span(use.secondsUntilLastCookieExpires()) + ".");
        } else if (totals.secondsUntilUnseenExpire() > 0 && use.pinsAtLeast() == 0) {
            reasons.add("Sessions from before "
                    + (totals.others().shared()
                            ? "a gateway last stopped, or the gateways began to share,"
                            : "this gateway started")
                    + " may live for another " + Formats.span(totals.secondsUntilUnseenExpire()) + ".");
        }
        return reasons;
    }

    private static Map<String, String> metadata(Member member) {
        Map<String, ?> given = member.instance() instanceof RegisteredInstance registered
                ? registered.source().getMetadata()
                : null;
        TreeMap<String, String> shown = new TreeMap<>();
        if (given != null) {
            given.forEach((name, value) -> {
                // Registries carry credentials in metadata: Spring Boot Admin's user.password, for one.
                String text = USER_INFO.matcher(String.valueOf(value)).replaceAll("******");
                shown.put(Printable.of(name), Printable.unlessSecret(name, text));
                if (shown.size() > MOST_METADATA) {
                    shown.pollLastEntry();
                }
            });
        }
        return shown;
    }
}
