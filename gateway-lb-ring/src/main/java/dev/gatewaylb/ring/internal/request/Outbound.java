package dev.gatewaylb.ring.internal.request;

import dev.gatewaylb.ring.internal.affinity.IdSeal;
import dev.gatewaylb.ring.internal.affinity.IdsInTransit;
import dev.gatewaylb.ring.internal.http.KeySource;
import dev.gatewaylb.ring.internal.http.RequestText;
import java.net.URI;
import java.util.Arrays;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;

/**
 * What must change in a request before the backend sees it. Most requests need nothing, and have none.
 *
 * <p>A seal comes off only at the start of the value that it sealed. Routes and security rules have judged the request
 * by now, so taking it out elsewhere, as from {@code /ad<seal>min}, would get a client past them.
 */
public final class Outbound {

    private static final Pattern PAIR_IN_PATH = Pattern.compile("(?<=;)[^;/]*");
    private static final Pattern PAIR_IN_QUERY = Pattern.compile("[^&]+");

    /** A client may have escaped any of its characters. */
    private static final Pattern SEAL_IN_QUERY = Pattern.compile("(?:%\\p{XDigit}{2}|.){" + IdSeal.LENGTH + "}");

    private final KeySource learn;
    private final List<String> sealed;
    private final boolean uncompressed;

    private Outbound(KeySource learn, List<String> sealed, boolean uncompressed) {
        this.learn = learn;
        this.sealed = sealed;
        this.uncompressed = uncompressed;
    }

    static @Nullable Outbound of(KeySource learn, IdsInTransit ids, String method) {
        boolean readsBody = ids.readsBody(method);
        List<String> sealed = ids.sealedIds();
        return sealed.isEmpty() && !readsBody ? null : new Outbound(learn, sealed, readsBody);
    }

    public void change(HttpHeaders headers) {
        if (learn.kind() == KeySource.Kind.HEADER) {
            RequestText.replace(
                    headers,
                    learn.name(),
                    value -> unsealed(value, 0, RequestText.decode(value).strip()));
        } else if (learn.kind() == KeySource.Kind.COOKIE) {
            RequestText.replace(headers, HttpHeaders.COOKIE, this::unsealedCookies);
        }
        if (uncompressed) {
            headers.set(HttpHeaders.ACCEPT_ENCODING, "identity");
        }
    }

    public URI change(URI uri) {
        String path = uri.getRawPath();
        String query = uri.getRawQuery();
        if (learn.kind() == KeySource.Kind.COOKIE && path.indexOf(';') >= 0) {
            path = each(PAIR_IN_PATH, path, this::unsealedInPath);
        } else if (learn.kind() == KeySource.Kind.QUERY && query != null) {
            query = each(PAIR_IN_QUERY, query, this::unsealedInQuery);
        } else {
            return uri;
        }
        return URI.create(uri.getScheme() + "://" + uri.getRawAuthority() + path + (query == null ? "" : '?' + query));
    }

    /** For a stack that keeps the query decoded. */
    public String changeParameter(String name, String value) {
        return learn.kind() == KeySource.Kind.QUERY && name.equals(learn.name())
                ? unsealed(value, 0, value.strip())
                : value;
    }

    private String unsealedCookies(String line) {
        String[] pairs = line.split(";", -1);
        Arrays.setAll(
                pairs, i -> unsealed(pairs[i], pairs[i].indexOf('='), RequestText.valueOf(pairs[i], learn.name())));
        return String.join(";", pairs);
    }

    private String unsealedInPath(String pair) {
        String name = learn.name() + '=';
        return pair.regionMatches(true, 0, name, 0, name.length())
                ? unsealed(pair, name.length(), pair.substring(name.length()))
                : pair;
    }

    private String unsealedInQuery(String pair) {
        String value = RequestText.query(pair, learn.name());
        int start = pair.indexOf('=') + 1;
        return value != null
                        && sealed.contains(value)
                        && RequestText.unescape(pair.substring(start)).startsWith(value)
                ? pair.substring(0, start)
                        + SEAL_IN_QUERY.matcher(pair.substring(start)).replaceFirst("")
                : pair;
    }

    /** Takes the seal off the value that the text holds from that place on, if the value is one that was opened. */
    private String unsealed(String text, int from, @Nullable String value) {
        int at = value != null && sealed.contains(value) ? text.indexOf(value.substring(0, IdSeal.LENGTH), from) : -1;
        return at < 0 ? text : text.substring(0, at) + text.substring(at + IdSeal.LENGTH);
    }

    private static String each(Pattern part, String text, UnaryOperator<String> change) {
        return part.matcher(text).replaceAll(found -> Matcher.quoteReplacement(change.apply(found.group())));
    }
}
