package dev.gatewaylb.ring.internal.discovery;

import static java.util.Objects.requireNonNullElse;

import dev.gatewaylb.ring.internal.affinity.Group;
import dev.gatewaylb.ring.internal.cluster.Identities;
import dev.gatewaylb.ring.internal.cluster.Member;
import dev.gatewaylb.ring.internal.cluster.Service;
import dev.gatewaylb.ring.internal.route.RouteRegistry;
import dev.gatewaylb.ring.internal.store.Roster;
import dev.gatewaylb.ring.internal.store.Sharing;
import dev.gatewaylb.ring.pin.Pin;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;

/** Tells the other gateways of this one's instances, and asks them for an instance that this one's list lacks. */
public final class Hearsay {

    private final RouteRegistry registry;

    public Hearsay(RouteRegistry registry) {
        this.registry = registry;
    }

    /** Call it whenever a list has changed. An instance that was itself only heard of is not passed on. */
    public void tell() {
        Map<Roster.Name, Roster.Listing> all = new HashMap<>();
        registry.groups().stream()
                .filter(group -> group.holder().shared())
                .map(Group::service)
                .distinct()
                .forEach(service -> service.members().all().stream()
                        .filter(member -> !member.gone(service.now()) && !member.adopted())
                        .forEach(member -> all.put(new Roster.Name(service.id(), member.token()), listing(member))));
        if (!registry.routes().isEmpty()) {
            registry.sharings().forEach(sharing -> sharing.roster().list(all));
        }
    }

    private static Roster.Listing listing(Member member) {
        return new Roster.Listing(
                member.id(),
                member.instance().address(),
                RegisteredInstance.sourceOf(member).isSecure(),
                requireNonNullElse(member.version(), ""));
    }

    /** Lets the pin's instance linger here if another gateway has it, and says whether one does. It blocks briefly. */
    boolean follow(Service service, Pin pin, Duration ttl) {
        Sharing sharing = registry.sharing();
        long token = Identities.tokenIn(pin);
        Member known = service.identities().find(token);
        if (sharing == null || (known != null && !known.gone(service.now()))) {
            return sharing != null;
        }
        Optional<RegisteredInstance> found = sharing.roster()
                .locate(new Roster.Name(service.id(), token))
                .join()
                .map(listing -> RegisteredInstance.of(listing, service));
        found.ifPresent(instance -> service.adopt(instance, pin, ttl, Service.Witness.GATEWAY));
        return found.isPresent();
    }
}
