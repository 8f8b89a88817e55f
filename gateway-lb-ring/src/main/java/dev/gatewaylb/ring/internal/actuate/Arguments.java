package dev.gatewaylb.ring.internal.actuate;

import dev.gatewaylb.ring.internal.cluster.Member;
import dev.gatewaylb.ring.internal.cluster.Members;
import dev.gatewaylb.ring.internal.config.Setting;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads an operation's arguments, each of which Boot hands over as a string or, if it is repeated, a list. */
final class Arguments {

    private Arguments() {}

    /** A blank value is a missing one. */
    static List<String> all(@Nullable Object given) {
        Stream<?> values = given instanceof Collection<?> many ? many.stream() : Stream.ofNullable(given);
        return values.map(value -> String.valueOf(value).strip())
                .filter(value -> !value.isEmpty())
                .toList();
    }

    static @Nullable String one(String name, @Nullable Object given) {
        List<String> values = all(given);
        if (values.size() > 1) {
            throw Problem.malformed("'" + name + "' is given " + values.size() + " times, but takes one value.");
        }
        return values.isEmpty() ? null : values.get(0);
    }

    static Duration duration(String name, Object given) {
        try {
            return new Setting(name, Objects.toString(one(name, given), "")).duration();
        } catch (IllegalArgumentException e) {
            throw Problem.malformed(e.getMessage() + ".");
        }
    }

    /** Instances' names, repeated or separated by commas. A member's own name may hold a comma. */
    static List<String> names(@Nullable Object given, Members members, long now) {
        return all(given).stream()
                .flatMap(value -> members.find(value, now) != null
                        ? Stream.of(value)
                        : all(List.of(value.split(",", -1))).stream())
                .distinct()
                .toList();
    }

    /** The member with this identity, or else the only one with this address. */
    static Member member(String name, Members members, long now) {
        String id = identity(name, members, now);
        List<Member> present = members.present(now);
        return present.stream()
                .filter(member -> member.id().equals(id))
                .findFirst()
                .orElseThrow(() -> Problem.unknown(
                        "instance", name, present.stream().map(Member::id).toList()));
    }

    /** The identity of that member; if there is none, the name is a new instance's. */
    static String identity(String name, Members members, long now) {
        if (members.find(name, now) != null) {
            return name;
        }
        List<Member> atAddress = members.present(now).stream()
                .filter(each -> each.instance().address().equals(name))
                .toList();
        return atAddress.size() == 1 ? atAddress.get(0).id() : name;
    }
}
