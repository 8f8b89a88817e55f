package dev.gatewaylb.ring.internal.route;

import dev.gatewaylb.ring.internal.Warnings;
import dev.gatewaylb.ring.internal.affinity.Sticky;
import dev.gatewaylb.ring.internal.cluster.Service;
import dev.gatewaylb.ring.internal.http.IdPlaces;
import dev.gatewaylb.ring.internal.http.KeySource;
import dev.gatewaylb.ring.internal.http.RequestView;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;

/**
 * Looks at some of a route's answered requests for signs that its key cannot keep sessions together. It takes a few
 * hundred a second. For all others a request only reads one field.
 */
public final class TrafficCheck {

    private static final int MOST_PER_SECOND = 200;
    private static final int SAMPLE = 50;

    /** Three quarters of a sample, above which a sign counts. */
    private static final int MOST = SAMPLE * 3 / 4;

    /** How many clients must share an address. Fewer may be one person's programs. */
    private static final int MANY_CLIENTS = 5;

    private static final List<String> FORWARDING = List.of("Forwarded", "X-Forwarded-For", "X-Real-IP");

    /** The later hops, and the client's port. */
    private static final Pattern NOT_THE_CLIENT = Pattern.compile(",.*|(?<=\\.\\d{1,3}|]):\\d+");

    /** One request, with hashes for what it sent. {@code address} is null unless that was its key. */
    private record Seen(boolean missing, @Nullable Integer address, int client) {}

    private final RouteConfig config;
    private final Warnings warnings;
    private final Service service;
    private final List<Seen> sample = new ArrayList<>();
    private final boolean ownCookie;

    private volatile int allowance;
    private boolean closed;

    /** Under {@code learn}, most requests may rightly have no session. One id shows that its name is right. */
    private boolean sawId;

    private @Nullable Integer lastIssued;

    TrafficCheck(RouteConfig config, Warnings warnings, Service service) {
        this.service = service;
        this.config = config;
        this.warnings = warnings;
        this.ownCookie = config.sticky().equals(Sticky.COOKIE);
        this.allowance = MOST_PER_SECOND;
    }

    /** Takes a request, its key, whether it had an id, and its instance's response. */
    public void answered(RequestView request, @Nullable String key, boolean hasId, HttpHeaders response) {
        // The gateway's cookie pins a session whatever its key, and a CORS preflight never has a key.
        if (allowance > 0 && !ownCookie && !request.method().equals("OPTIONS")) {
            examine(request, key, hasId, response);
        }
    }

    private synchronized void examine(RequestView request, @Nullable String key, boolean hasId, HttpHeaders response) {
        if (closed) {
            return;
        }
        allowance = allowance - 1;
        IdPlaces learn = config.ids();
        if (config.sticky().equals(Sticky.NONE)) {
            noteIssued(config.key().issuedBy(request, key != null, response, service), key);
        } else if (learn != null && !sawId) {
            sawId = hasId || learn.issuedBy(request, response, service.now()) != null;
            if (sawId) {
                warnings.clear(Warnings.Code.KEY_MOSTLY_MISSING, config.name(), "");
            }
        }
        // A WebSocket that begins its own session needs no id.
        boolean missing = key == null && (learn == null || !(sawId || request.isUpgrade()));
        boolean byAddress = key != null && isAddress(key, request);
        sample.add(byAddress ? new Seen(false, Objects.hashCode(key), client(request)) : new Seen(missing, null, 0));
        if (sample.size() == SAMPLE) {
            judge();
            sample.clear();
        }
    }

    /**
     * Notes a key that the backend has issued. One fixed value such as "anonymous" does not count, nor does an echo in
     * another case.
     */
    private void noteIssued(@Nullable String issued, @Nullable String sent) {
        if (issued != null && !issued.equalsIgnoreCase(sent)) {
            if (lastIssued != null && lastIssued != issued.hashCode()) {
                raise(Warnings.Code.KEY_ISSUED_BY_BACKEND, TrafficMessages.keyIssued(config));
            }
            lastIssued = issued.hashCode();
        }
    }

    private boolean isAddress(String key, RequestView request) {
        return config.key().alternatives().stream()
                .anyMatch(sources -> sources.size() == 1
                        && sources.get(0).kind() == KeySource.Kind.IP
                        && key.equals(sources.get(0).read(request)));
    }

    /** What tells clients apart where their address does not. */
    private static int client(RequestView request) {
        int hash = Objects.hashCode(request.headers().getFirst(HttpHeaders.USER_AGENT));
        for (String name : FORWARDING) {
            String value = Objects.toString(request.headers().getFirst(name), "");
            hash = 31 * hash + NOT_THE_CLIENT.matcher(value).replaceAll("").hashCode();
        }
        return hash;
    }

    private void judge() {
        if (!sawId && sample.stream().filter(Seen::missing).count() > MOST) {
            raise(Warnings.Code.KEY_MOSTLY_MISSING, TrafficMessages.keyMissing(config));
        }
        // A proxy may have several addresses.
        int shared = sample.stream()
                .filter(seen -> seen.address() != null)
                .collect(Collectors.groupingBy(Seen::address))
                .values()
                .stream()
                .filter(ofAddress -> Set.copyOf(ofAddress).size() >= MANY_CLIENTS)
                .mapToInt(List::size)
                .sum();
        if (shared > MOST) {
            raise(Warnings.Code.ONE_CLIENT_ADDRESS, TrafficMessages.oneAddress(config));
        }
    }

    /** Raises a warning. Good traffic does not clear it, since a client could then fill the log by alternating. */
    private void raise(Warnings.Code code, String message) {
        warnings.raise(code, config.name(), "", message);
    }

    /** Call it once a second. */
    synchronized void renew() {
        allowance = MOST_PER_SECOND;
    }

    /** The route has changed or gone, so what was seen of it no longer holds. */
    synchronized void close() {
        closed = true;
        warnings.clear(Warnings.Code.KEY_ISSUED_BY_BACKEND, config.name(), "");
        warnings.clear(Warnings.Code.KEY_MOSTLY_MISSING, config.name(), "");
        warnings.clear(Warnings.Code.ONE_CLIENT_ADDRESS, config.name(), "");
    }
}
