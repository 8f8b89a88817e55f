package dev.gatewaylb.ring.actuate;

import dev.gatewaylb.ring.balancer.Member;
import dev.gatewaylb.ring.balancer.Members;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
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
        Member member = members.find(name, now);
        if (member != null) {
            return member;
        }
        List<Member> present = present(members, now);
        List<Member> atAddress = present.stream()
                .filter(each -> each.instance().address().equals(name))
                .toList();
        if (atAddress.size() != 1) {
            throw Problem.unknown(
                    "instance", name, present.stream().map(Member::id).toList());
        }
        return atAddress.get(0);
    }

    /** The listed members in the order of the ring's nodes, and then those that still linger. */
    static List<Member> present(Members members, long now) {
        Stream<Member> lingering = members.all().stream()
                .filter(member -> !members.weights().containsKey(member.id()) && members.find(member.id(), now) != null)
                .sorted(Comparator.comparing(Member::id));
        return Stream.concat(members.listed().stream(), lingering).toList();
    }
}
