package dev.gatewaylb.ring.internal.stack.webmvc;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import jakarta.servlet.ReadListener;
import jakarta.servlet.ServletInputStream;
import jakarta.servlet.http.HttpServletRequest;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.lang.reflect.Proxy;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.springframework.web.servlet.function.ServerRequest;

/** An HTTP client may go on reading the body for a connect that has failed. */
class WatchedBodyTest {

    final byte[] sent = new byte[200_000];
    final ByteArrayInputStream bytes = new ByteArrayInputStream(sent);
    Runnable duringTheNextRead = () -> {};

    final ServletInputStream source = new ServletInputStream() {
        @Override
        public int read() {
            return bytes.read();
        }

        @Override
        public int read(byte[] target, int offset, int length) {
            Runnable action = duringTheNextRead;
            duringTheNextRead = () -> {};
            action.run();
            return bytes.read(target, offset, length);
        }

        @Override
        public boolean isFinished() {
            return bytes.available() == 0;
        }

        @Override
        public boolean isReady() {
            return true;
        }

        @Override
        public void setReadListener(ReadListener listener) {
            throw new UnsupportedOperationException();
        }
    };

    final ServerRequest request = answering(ServerRequest.class, answering(HttpServletRequest.class, source));
    final WatchedBody body = new WatchedBody(request, () -> request);
    InputStream next;

    static <T> T answering(Class<T> type, Object answer) {
        return type.cast(
                Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] {type}, (self, method, all) -> answer));
    }

    InputStream connect() {
        try {
            return body.fromTheStart().servletRequest().getInputStream();
        } catch (IOException e) {
            throw new AssertionError(e);
        }
    }

    @Test
    void aReadThatIsUnderWayAtTheFailoverLosesNothing() throws IOException {
        new Random(1).nextBytes(sent);
        InputStream first = connect();
        first.readNBytes(60_000);
        duringTheNextRead = () -> next = connect();
        assertThat(first.read(new byte[8192])).isEqualTo(8192);

        assertThatIOException().isThrownBy(first::read);
        assertThat(next.readAllBytes()).isEqualTo(sent);
    }

    @Test
    void aBodyOfWhichTooMuchWasReadFailsRatherThanArriveInPart() throws IOException {
        connect().readNBytes(100_000);

        assertThat(body.replayable()).isFalse();
        assertThatIOException().isThrownBy(connect()::read);
    }
}
