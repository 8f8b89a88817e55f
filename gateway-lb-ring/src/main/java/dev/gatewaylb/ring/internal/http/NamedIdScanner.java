package dev.gatewaylb.ring.internal.http;

import static java.util.concurrent.CompletableFuture.completedFuture;

import java.nio.charset.StandardCharsets;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;

/**
 * Finds a session id in the first KiB of a body, as {@code "NAME":"id"} or {@code NAME=id}, while the body passes. The id
 * goes on only once it has been dealt with. Of a stream, it holds back nothing but an id that is cut in two.
 */
public final class NamedIdScanner implements IdScanner {

    private static final int MOST_BYTES = 1024;

    private static final byte[] NOTHING = {};

    private final Pattern pattern;
    private final Function<String, CompletableFuture<String>> onId;
    private final HttpHeaders response;

    /** Null for a stream. Other bodies wait for the verdict, as a prefix changes their length. */
    private final @Nullable String length;

    /** One character for each byte. */
    private final StringBuilder seen = new StringBuilder();

    private int passed;
    private boolean done;

    /** {@code onId} takes the id, and yields the text to put in front of it. */
    public NamedIdScanner(String name, HttpHeaders response, Function<String, CompletableFuture<String>> onId) {
        this.pattern = patternOf(name);
        this.onId = onId;
        this.response = response;
        this.length = response.getFirst(HttpHeaders.CONTENT_LENGTH);
    }

    private static Pattern patternOf(String name) {
        String quoted = Pattern.quote(new String(name.getBytes(StandardCharsets.UTF_8), StandardCharsets.ISO_8859_1));
        return Pattern.compile("\"" + quoted + "\"\\s*+:\\s*+\"([^\"\\\\]++)(?!\\\\)|(?<![\\w.-])" + quoted
                + "=([^\\s&\"'<>;,#\\\\]++)");
    }

    @Override
    public boolean changesHeaders() {
        return length != null;
    }

    @Override
    public boolean isDone() {
        return done;
    }

    @Override
    public CompletableFuture<byte[]> next(byte[] bytes) {
        if (done) {
            return completedFuture(bytes);
        }
        seen.append(new String(bytes, StandardCharsets.ISO_8859_1));
        return scan(false);
    }

    @Override
    public CompletableFuture<byte[]> end() {
        return done ? completedFuture(NOTHING) : scan(true);
    }

    private CompletableFuture<byte[]> scan(boolean last) {
        int limit = Math.min(seen.length(), MOST_BYTES);
        Matcher match = pattern.matcher(seen).region(0, limit);
        boolean found = match.find();
        int group = found && match.group(1) == null ? 2 : 1;
        if (found && (match.end() < limit || (last && group == 2))) {
            done = true;
            String id = group == 1 ? RequestText.decode(match.group(1)) : RequestText.unescape(match.group(2));
            return onId.apply(id.strip()).thenApply(prefix -> {
                if (length != null && !prefix.isEmpty()) {
                    response.set(
                            HttpHeaders.CONTENT_LENGTH,
                            Long.toString(Long.parseLong(length.strip()) + prefix.length()));
                }
                return passUpTo(seen.insert(match.start(group), prefix).length());
            });
        }
        done = last || limit == MOST_BYTES;
        return completedFuture(
                passUpTo(done ? seen.length() : length != null ? 0 : found ? match.start(group) : limit));
    }

    private byte[] passUpTo(int end) {
        byte[] bytes = seen.substring(passed, end).getBytes(StandardCharsets.ISO_8859_1);
        passed = end;
        return bytes;
    }
}
