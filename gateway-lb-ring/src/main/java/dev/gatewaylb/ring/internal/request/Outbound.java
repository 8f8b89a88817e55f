package dev.gatewaylb.ring.internal.request;

import dev.gatewaylb.ring.internal.affinity.Session;
import dev.gatewaylb.ring.internal.http.KeySource;
import dev.gatewaylb.ring.internal.http.RequestText;
import java.net.URI;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;

/** What must change in a request before the backend sees it. Most requests need nothing, and have none. */
public final class Outbound {

    private final String header;
    private final List<String> seals;
    private final boolean uncompressed;

    private Outbound(KeySource learn, List<String> seals, boolean uncompressed) {
        this.header = learn.kind() == KeySource.Kind.HEADER ? learn.name() : HttpHeaders.COOKIE;
        this.seals = seals;
        this.uncompressed = uncompressed;
    }

    static @Nullable Outbound of(@Nullable KeySource learn, Session session) {
        List<String> seals = session.seals();
        return learn == null || (seals.isEmpty() && !session.readsBody())
                ? null
                : new Outbound(learn, seals, session.readsBody());
    }

    public void change(HttpHeaders headers) {
        RequestText.replace(headers, header, this::unsealed);
        if (uncompressed) {
            headers.set(HttpHeaders.ACCEPT_ENCODING, "identity");
        }
    }

    /** A seal has no character that a URL or a header escapes. */
    public String unsealed(String text) {
        String plain = text;
        for (String seal : seals) {
            plain = plain.replace(seal, "");
        }
        return plain;
    }

    public URI unsealed(URI uri) {
        String plain = unsealed(uri.toString());
        return plain.length() == uri.toString().length() ? uri : URI.create(plain);
    }
}
