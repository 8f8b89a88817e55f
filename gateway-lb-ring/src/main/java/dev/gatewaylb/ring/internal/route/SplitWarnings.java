package dev.gatewaylb.ring.internal.route;

import dev.gatewaylb.ring.internal.Printable;
import dev.gatewaylb.ring.internal.Warnings;
import dev.gatewaylb.ring.internal.cluster.Members;
import dev.gatewaylb.ring.internal.cluster.Service;
import dev.gatewaylb.ring.internal.cluster.Split;
import dev.gatewaylb.ring.internal.cluster.Versions;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Warns of a split that does not fit the instances that the service has. */
final class SplitWarnings {

    private SplitWarnings() {}

    static void review(Service service, Warnings warnings) {
        String fault = fault(service.members(), service.settings().split());
        if (fault == null) {
            warnings.clear(Warnings.Code.SPLIT_UNMATCHED, service.id(), "");
        } else {
            warnings.raise(
                    Warnings.Code.SPLIT_UNMATCHED,
                    service.id(),
                    "",
                    "In service " + Printable.of(service.id()) + ", " + fault);
        }
    }

    private static @Nullable String fault(Members members, Split split) {
        List<Versions.Version> running = members.versions().all().stream()
                .filter(each -> !each.members().isEmpty())
                .toList();
        if (running.isEmpty()) {
            return null;
        } else if (running.stream().allMatch(Versions.Version::recalled)) {
            return "every instance is of a recalled version, so they serve anyway. Start instances of another version.";
        }
        if (running.stream().allMatch(Versions.Version::exclusive)) {
            return "every instance is of a version that has a match and no share, so other requests fail. Start another version, or give one a share.";
        }
        String entry = "metadata entry '" + Printable.of(split.by()) + "'";
        for (Versions.Version each : members.versions().all()) {
            if (each.recalled() && each.members().isEmpty() && each.share() == null && !each.exclusive()) {
                return "split.recall names '" + Printable.of(each.name()) + "', but the instances' " + entry + " says: "
                        + names(running) + ". Correct the name, or remove it if that recall is over.";
            }
        }
        if (split.shares().isEmpty()) {
            return running.stream().allMatch(each -> each.name().isEmpty())
                    ? "no instance has the " + entry
                            + ", so the split moves no session. Give them one, or set split.by."
                    : null;
        }
        if (!members.versions().divide()) {
            return "no version with a share has an instance, so the others serve anyway. The instances' " + entry
                    + " says: "
                    + names(running)
                    + ". Give one of those a share in split.shares, or start the version that has one.";
        }
        return running.get(0).name().isEmpty()
                ? "some instances have no " + entry
                        + ", so they get no new sessions. Give them one, and list it in split.shares."
                : null;
    }

    private static String names(List<Versions.Version> versions) {
        return Printable.list(versions.stream()
                .map(each -> each.name().isEmpty() ? "nothing" : each.name())
                .toList());
    }
}
