package dev.gatewaylb.ring.internal.affinity;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.gatewaylb.ring.internal.cluster.Decision;
import dev.gatewaylb.ring.internal.cluster.Identities;
import dev.gatewaylb.ring.internal.cluster.Member;
import dev.gatewaylb.ring.internal.http.IdScanner;
import dev.gatewaylb.ring.internal.http.IssuedId;
import dev.gatewaylb.ring.internal.http.KeySource;
import dev.gatewaylb.ring.internal.http.RequestText;
import dev.gatewaylb.ring.internal.http.RequestView;
import dev.gatewaylb.ring.pin.Pin;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;

/** {@code sticky: sealed-id}: the gateway seals the instance into the backend's id, and takes the seal off again. */
final class SealedIdAffinity extends IdAffinity {

    private record Scope(String name, IdSeal seal) {}

    /** The first seals, and all open. */
    private final List<Scope> scopes;

    private final OpenedSeals<IdSeal.Opened> openedIds;

    SealedIdAffinity(Context route) {
        super(
                route,
                Sticky.SEALED_ID,
                "Give every gateway the same gateway.ring.secrets, keep an old secret until its sessions have ended, and give all the session's routes the same learn."
                        + " An id that the backend writes into a page's links is not sealed: that needs id-suffix or a store.");
        CookieSeal secrets = route.requireSecret(Sticky.SEALED_ID);
        this.openedIds = secrets.openedIds;
        this.scopes = route.groups().stream()
                .map(group -> CookieAffinity.scope(route.service(), group))
                .map(scope -> new Scope(new String(scope, StandardCharsets.UTF_8), secrets.forIds(scope)))
                .toList();
    }

    @Override
    public Session session(List<Group> groups, Function<KeySource, List<String>> carried, @Nullable String key) {
        return new SealedSession(groups.get(0), carried.apply(ids.source), key);
    }

    private IdSeal.@Nullable Opened open(String value, long now) {
        for (Scope scope : scopes) {
            IdSeal.Opened opened = openedIds.open(scope.name(), value, now, scope.seal()::open);
            if (opened != null) {
                return opened;
            }
        }
        return null;
    }

    private final class SealedSession extends IdSession implements IdsInTransit {

        /** What each carried value's seal says. */
        private final IdSeal.@Nullable Opened[] opened;

        SealedSession(Group group, List<String> carried, @Nullable String key) {
            super(SealedIdAffinity.this.ids, group, carried, key);
            this.opened = new IdSeal.Opened[carried.size()];
            long now = group.service().now();
            Arrays.setAll(opened, i -> open(carried.get(i), now));
        }

        @Override
        @Nullable
        Pin pinIn(int index, long now) {
            IdSeal.Opened content = opened[index];
            if (content == null) {
                return null;
            }
            Member instance = group.service().identities().find(content.token());
            return instance == null
                    ? new Pin(Identities.unheardOf(content.token()), content.issued(), content.issued())
                    : new Pin(instance.id(), content.issued(), now);
        }

        @Override
        public List<String> sealedIds() {
            List<String> sealed = new ArrayList<>(opened.length);
            for (int i = 0; i < opened.length; i++) {
                if (opened[i] != null) {
                    sealed.add(carried.get(i));
                }
            }
            return sealed;
        }

        @Override
        public boolean readsBody(String method) {
            return ids.places.expectsInBody(method, carried);
        }

        @Override
        public IdScanner scanner(Member member, HttpHeaders response, Runnable pinned) {
            return ids.places.scanner(
                    response,
                    id -> completedFuture(sealOf(id, member, group.service().now())));
        }

        @Override
        public CompletableFuture<Void> respond(
                RequestView request, Decision decision, int status, HttpHeaders response) {
            Member issuer = requireNonNull(decision.member());
            long now = group.service().now();
            if (response.getFirst(HttpHeaders.LOCATION) != null) {
                sealRedirect(response, issuer, now);
            }
            IssuedId.prefix(response, ids.source, now, id -> sealOf(id, issuer, now));
            return DONE;
        }

        /** A servlet container puts the session's id into a redirect for a client that may keep no cookies. */
        private void sealRedirect(HttpHeaders response, Member issuer, long now) {
            String issued = IssuedId.in(response, ids.source, now);
            String id = issued != null ? issued : live != null ? live.substring(IdSeal.LENGTH) : IssuedId.DELETED;
            if (!id.isEmpty() && ids.source.kind() != KeySource.Kind.HEADER) {
                Pattern parameter = Pattern.compile("(?<=" + (ids.source.kind() == KeySource.Kind.QUERY ? "[?&]" : ";")
                        + "(?i:" + Pattern.quote(ids.source.name()) + ")=)(?=" + Pattern.quote(id) + "([;/?&#]|$))");
                RequestText.replace(
                        response,
                        HttpHeaders.LOCATION,
                        url -> parameter.matcher(url).replaceAll(sealOf(id, issuer, now)));
            }
        }

        /**
         * The seal for an id in a response. If the backend only echoes the client's id, the client gets back exactly
         * what it sent.
         */
        private String sealOf(String id, Member issuer, long now) {
            long token = issuer.token();
            for (int i = 0; i < opened.length; i++) {
                String value = carried.get(i);
                IdSeal.Opened content = opened[i];
                if (content != null
                        && content.token() == token
                        && value.substring(IdSeal.LENGTH).equals(id)) {
                    return value.substring(0, IdSeal.LENGTH);
                }
            }
            if (carried.contains(id)) {
                return "";
            }
            String seal = scopes.get(0).seal().prefix(new IdSeal.Opened(token, now), id);
            group.saw(issuer, SeenSessions.hash(seal + id), now);
            return seal;
        }
    }
}
