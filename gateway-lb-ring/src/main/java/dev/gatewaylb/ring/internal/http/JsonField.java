package dev.gatewaylb.ring.internal.http;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonFactoryBuilder;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonPointer;
import com.fasterxml.jackson.core.JsonStreamContext;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.core.async.ByteArrayFeeder;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayDeque;
import java.util.Deque;
import org.jspecify.annotations.Nullable;

/** Looks for the string or number at a JSON Pointer, in bytes that come a few at a time. It keeps only the current token. */
public final class JsonField {

    /** The parser's own limit on a string's length is all that bounds what a response makes it keep. */
    private static final JsonFactory FOR_RESPONSES = factory(StreamReadConstraints.DEFAULT_MAX_STRING_LEN);

    private static final JsonFactory FOR_REQUESTS = factory(Integer.MAX_VALUE);

    /** From the innermost step to the outermost. */
    private final Deque<JsonPointer> steps = new ArrayDeque<>();

    private final JsonParser parser;
    private @Nullable String value;
    private boolean done;

    private static JsonFactory factory(int longestString) {
        return new JsonFactoryBuilder()
                .disable(JsonFactory.Feature.INTERN_FIELD_NAMES)
                .streamReadConstraints(StreamReadConstraints.builder()
                        .maxStringLength(longestString)
                        .build())
                .build();
    }

    /** The caller must bound the bytes that it gives. */
    public static JsonField inRequest(String pointer) {
        return new JsonField(pointer, FOR_REQUESTS);
    }

    static JsonField inResponse(String pointer) {
        return new JsonField(pointer, FOR_RESPONSES);
    }

    private JsonField(String pointer, JsonFactory json) {
        for (JsonPointer rest = JsonPointer.compile(pointer); !rest.matches(); rest = rest.tail()) {
            steps.push(rest);
        }
        try {
            parser = json.createNonBlockingByteArrayParser();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Whether the field is found, the document has ended, or the bytes are no JSON. */
    public boolean isDone() {
        return done;
    }

    /** Null until it is found. A number is spelt as in the document. */
    public @Nullable String value() {
        return value;
    }

    /** Reads the bytes from {@code start} up to {@code end}. */
    public void read(byte[] bytes, int start, int end) {
        if (done) {
            return;
        }

        try {
            ((ByteArrayFeeder) parser.getNonBlockingInputFeeder()).feedInput(bytes, start, end);
            while (!done && parser.nextToken() != JsonToken.NOT_AVAILABLE) {
                JsonToken token = parser.currentToken();
                if ((token == JsonToken.VALUE_STRING || token.isNumeric()) && isAtPointer()) {
                    value = RequestText.present(parser.getText());
                    done = true;
                }
                done |= parser.getParsingContext().inRoot();
            }
            if (done) {
                // This hands its buffers on to the next parser.
                parser.close();
            }
        } catch (IOException notJson) {
            done = true;
        }
    }

    private boolean isAtPointer() {
        JsonStreamContext context = parser.getParsingContext();
        if (context.getNestingDepth() != steps.size()) {
            return false;
        }
        for (JsonPointer step : steps) {
            if (!(context.inArray()
                    ? step.matchesElement(context.getCurrentIndex())
                    : step.matchesProperty(context.getCurrentName()))) {
                return false;
            }
            context = context.getParent();
        }
        return true;
    }
}
