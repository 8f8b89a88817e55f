package dev.gatewaylb.ring.internal.http;

import static java.util.concurrent.CompletableFuture.completedFuture;

import java.nio.charset.StandardCharsets;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;
import org.springframework.http.MediaType;
import org.springframework.util.StringUtils;

/**
 * Finds the id at a JSON Pointer in a body, or in the data of each of an event stream's events. It changes nothing, and
 * only the bytes that complete an id ever wait.
 */
public final class JsonIdScanner implements IdScanner {

    private static final byte[] DATA = "data:".getBytes(StandardCharsets.US_ASCII);
    private static final byte[] NEWLINE = {'\n'};
    private static final int OTHER_FIELD = -1;

    private final String pointer;
    private final boolean events;
    private final Function<String, ? extends CompletableFuture<?>> onId;
    private JsonField field;
    private @Nullable String lastId;
    private CompletableFuture<?> dealtWith = completedFuture(null);

    /** How much of {@code data:} the event's current line has begun with. */
    private int matched;

    private byte previous;

    public JsonIdScanner(String pointer, HttpHeaders response, Function<String, ? extends CompletableFuture<?>> onId) {
        this.pointer = pointer;
        this.events = StringUtils.startsWithIgnoreCase(
                response.getFirst(HttpHeaders.CONTENT_TYPE), MediaType.TEXT_EVENT_STREAM_VALUE);
        this.onId = onId;
        this.field = JsonField.inResponse(pointer);
    }

    @Override
    public boolean isDone() {
        return !events && field.isDone();
    }

    @Override
    public CompletableFuture<byte[]> next(byte[] bytes) {
        if (events) {
            readEvents(bytes);
        } else {
            read(bytes, 0, bytes.length);
        }
        return dealtWith.thenApply(done -> bytes);
    }

    private void readEvents(byte[] bytes) {
        int data = 0;
        for (int i = 0; i < bytes.length; i++) {
            byte next = bytes[i];
            if (next == '\r' || (next == '\n' && previous != '\r')) {
                endLine(bytes, data, i);
            } else if (next != '\n' && matched != OTHER_FIELD && matched < DATA.length) {
                matched = next == DATA[matched] ? matched + 1 : OTHER_FIELD;
                data = i + 1;
            }
            previous = next;
        }
        if (matched == DATA.length) {
            read(bytes, data, bytes.length);
        }
    }

    /** An empty line ends the event. */
    private void endLine(byte[] bytes, int data, int end) {
        if (matched == DATA.length) {
            read(bytes, data, end);
            read(NEWLINE, 0, 1);
        } else if (matched == 0) {
            field = JsonField.inResponse(pointer);
        }
        matched = 0;
    }

    /** A model's stream repeats its id in every event. */
    private void read(byte[] bytes, int start, int end) {
        field.read(bytes, start, end);
        String id = field.value();
        if (id != null && !id.equals(lastId)) {
            lastId = id;
            dealtWith = CompletableFuture.allOf(dealtWith, onId.apply(id));
        }
    }

    @Override
    public CompletableFuture<byte[]> end() {
        return completedFuture(new byte[0]);
    }
}
