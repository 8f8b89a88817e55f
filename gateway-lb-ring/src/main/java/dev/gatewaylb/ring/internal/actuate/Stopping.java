package dev.gatewaylb.ring.internal.actuate;

import dev.gatewaylb.ring.internal.Printable;
import dev.gatewaylb.ring.internal.affinity.Affinity;
import dev.gatewaylb.ring.internal.cluster.Member;
import dev.gatewaylb.ring.internal.discovery.RegisteredInstance;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Says whether stopping an instance would break anything that this gateway knows of. */
final class Stopping {

    private static final int MOST_METADATA = 64;

    private static final Pattern USER_INFO = Pattern.compile("(?<=://)[^/@\\s]+(?=@)");

    private final Drains drains;
    private final long startedAt;

    Stopping(Drains drains, long startedAt) {
        this.drains = drains;
        this.startedAt = startedAt;
    }

    Answers.Stop of(ServiceSnapshot snapshot, Member member) {
        List<String> waitingFor = waitingFor(snapshot, member);
        List<String> notes = snapshot.notes();
        boolean shared = drains.shared(snapshot.service(), member.id());
        if (member.drained() && !shared) {
            notes.add("This drain is local: no other gateway knows of it, and it ends when this one restarts. "
                    + (drains.hasRedis()
                            ? "Redis did not answer; drain again when it is back."
                            : "Drain the instance on each gateway, or by its metadata."));
        }
        if (member.instance().draining()) {
            notes.add("The registry drains this instance, which an undrain here does not change.");
        }
        return new Answers.Stop(
                snapshot.service().id(),
                member.id(),
                member.instance().address(),
                member.state(snapshot.now()).label(),
                drainedBy(member),
                !member.drained() ? null : shared ? "every gateway" : Formats.LOCAL,
                waitingFor.isEmpty(),
                waitingFor,
                Formats.LOCAL,
                member.inFlight(),
                snapshot.pinCounts().pins(member.id()),
                Formats.secondsUntil(snapshot.pinCounts().lastExpiry(member.id()), snapshot.now()),
                Formats.secondsSince(member.lastCookie(), snapshot.now()),
                metadata(member),
                notes);
    }

    static @Nullable String drainedBy(Member member) {
        return member.drained() ? "operator" : member.instance().draining() ? "registry" : null;
    }

    /** Empty if it is safe to stop. */
    List<String> waitingFor(ServiceSnapshot snapshot, Member member) {
        long now = snapshot.now();
        List<String> reasons = new ArrayList<>();
        int node = Collections.binarySearch(snapshot.members().placement().nodes(), member.id());
        if (node >= 0 && drainedBy(member) == null) {
            reasons.add("It is not draining, so new sessions can arrive.");
        } else if (node >= 0 && snapshot.owners().takesNewKeys(node)) {
            reasons.add("No other instance is available, so it still takes new sessions.");
        }
        int inFlight = member.inFlight();
        if (inFlight > 0) {
            reasons.add("It has " + Formats.count(inFlight, "request") + " in flight.");
        }
        long pins = snapshot.pinCounts().pins(member.id());
        if (pins > 0) {
            reasons.add("It has " + Formats.count(pins, "pin") + ". Unless used again, the last expires in "
                    + wait(snapshot.pinCounts().lastExpiry(member.id()), now) + ".");
        }
        long cookiesEnd = member.lastCookie() == 0 ? 0 : snapshot.expiry(Affinity.Holder.CLIENT, member.lastCookie());
        // A gateway that has just started has seen none of the sessions that cookies and Redis carry over.
        long unseenEnd = Math.max(
                snapshot.expiry(Affinity.Holder.CLIENT, startedAt),
                snapshot.expiry(Affinity.Holder.SHARED_STORE, startedAt));
        if (cookiesEnd > now) {
            reasons.add(
                    snapshot.hasSessionIds()
                            ? "It has a session. Unless used again, that counts as over in " + wait(cookiesEnd, now)
                                    + "."
                            : "It has a cookie session. Unless used again, that expires in " + wait(cookiesEnd, now)
                                    + ".");
        } else if (unseenEnd > now && pins == 0) {
            reasons.add("Sessions from before this gateway started may live for another " + wait(unseenEnd, now) + ".");
        }
        return reasons;
    }

    private static String wait(long until, long now) {
        return Formats.span(Formats.secondsUntil(until, now));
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
