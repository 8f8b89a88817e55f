package dev.gatewaylb.ring.internal.affinity;

import static java.util.Objects.requireNonNull;

import dev.gatewaylb.ring.internal.Warnings;
import dev.gatewaylb.ring.internal.cluster.Decision;
import dev.gatewaylb.ring.internal.cluster.Identities;
import dev.gatewaylb.ring.internal.cluster.Member;
import dev.gatewaylb.ring.internal.cluster.Service;
import dev.gatewaylb.ring.internal.http.IssuedId;
import dev.gatewaylb.ring.internal.http.KeySource;
import dev.gatewaylb.ring.internal.http.RequestView;
import dev.gatewaylb.ring.pin.Pin;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;

/** {@code sticky: id-suffix}: the backend's id ends in a dot and its instance's {@code ring-id}, as with jvmRoute. */
final class IdSuffixAffinity extends IdAffinity {

    private static final String REMEDY =
            "Give each instance the ring-id that its ids end in, which for Tomcat is its jvmRoute.";

    /** An id and a ring-id may both have dots. */
    private static final int MOST_DOTS = 8;

    private final Symptom misnamed;

    IdSuffixAffinity(Context route) {
        super(route, Sticky.ID_SUFFIX, REMEDY);
        this.misnamed = new Symptom(
                route,
                Warnings.Code.UNKNOWN_IDS,
                "an instance issued an id that does not end in a dot and its own ring-id. " + REMEDY);
    }

    @Override
    public Session session(List<Group> groups, Function<KeySource, List<String>> carried, @Nullable String key) {
        return new IdSession(ids, groups.get(0), carried.apply(ids.source), key) {
            private int readings;

            @Override
            public CompletableFuture<Void> find(Search search, long now) {
                readings++;
                return super.find(search, now);
            }

            /** Anyone can make up an ending. One that the registry still does not know is no instance's. */
            @Override
            @Nullable
            Pin pinIn(int index, long now) {
                String id = this.carried.get(index);
                String instance = instanceIn(id, group.service(), now);
                boolean mayBeNew = readings == 1 && id.indexOf('.') >= 0;
                return instance != null || mayBeNew
                        ? new Pin(
                                instance != null
                                        ? instance
                                        : Identities.unheardOf(
                                                Identities.tokenOf(id.substring(id.lastIndexOf('.') + 1))),
                                UNDATED,
                                now)
                        : null;
            }

            @Override
            public CompletableFuture<Void> respond(
                    RequestView request, Decision decision, int status, HttpHeaders response) {
                long now = group.service().now();
                String id = IssuedId.in(response, ids.source, now);
                if (id != null && !id.isEmpty() && !this.carried.contains(id)) {
                    Member issuer = requireNonNull(decision.member());
                    group.saw(issuer, SeenSessions.hash(id), now);
                    if (!id.endsWith('.' + issuer.id())) {
                        misnamed.certain();
                    }
                }
                return DONE;
            }
        };
    }

    /** The longest ending that names an instance, present or departed. */
    private static @Nullable String instanceIn(String id, Service service, long now) {
        List<String> endings = new ArrayList<>(1);
        for (int dot = id.lastIndexOf('.');
                dot >= 0 && endings.size() < MOST_DOTS;
                dot = id.lastIndexOf('.', dot - 1)) {
            endings.add(0, id.substring(dot + 1));
        }
        for (String ending : endings) {
            if (service.members().find(ending, now) != null) {
                return ending;
            }
        }
        return endings.stream()
                .filter(ending -> service.identities().find(ending) != null)
                .findFirst()
                .orElse(null);
    }
}
