package dev.gatewaylb.ring.internal.store.peers;

import static java.util.concurrent.CompletableFuture.failedFuture;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import java.io.ByteArrayInputStream;
import java.io.DataInput;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jgroups.Address;
import org.jgroups.BytesMessage;
import org.jgroups.JChannel;
import org.jgroups.Message;
import org.jgroups.Receiver;
import org.jgroups.View;
import org.jspecify.annotations.Nullable;
import org.springframework.scheduling.concurrent.CustomizableThreadFactory;

/**
 * Messages, questions and answers between the members of the cluster. They are sent from one thread of our own, because
 * JGroups takes locks that could park an event loop.
 */
@SuppressWarnings("FutureReturnValueIgnored") // Every outcome reaches the asker's future.
final class PeerChannel implements Receiver {

    private static final Log LOG = LogFactory.getLog(PeerChannel.class);
    private static final int MOST_QUESTIONS = 10_000;

    // Shared, so that an outage fills in no stack traces.
    @SuppressWarnings("StaticAssignmentOfThrowable")
    static final Exception NO_ANSWER = new TimeoutException("no peer answered");

    /** JGroups' threads call it. */
    interface Listener {

        void viewChanged(View view);

        /** Yields the answer, or fails if there is none. */
        CompletableFuture<Wire.Body> received(Address sender, Wire.Kind kind, DataInput body) throws IOException;
    }

    private record Question(Address member, CompletableFuture<DataInput> answer) {}

    private final JChannel channel;
    private final Listener listener;
    private final ScheduledExecutorService sender;
    private final Map<Long, Question> questions = new ConcurrentHashMap<>();
    private final AtomicLong numbers = new AtomicLong();

    PeerChannel(JChannel channel, Listener listener, ScheduledExecutorService sender) {
        this.channel = channel;
        this.listener = listener;
        this.sender = sender;
        channel.setReceiver(this);
    }

    static ThreadFactory threads(String name) {
        CustomizableThreadFactory factory = new CustomizableThreadFactory(name);
        factory.setDaemon(true);
        return factory;
    }

    /** Fails if the member refuses, leaves, or does not answer within {@code wait}. */
    <T> CompletableFuture<T> ask(Address member, Wire.Kind kind, Wire.Body body, Duration wait, Wire.Reader<T> reader) {
        if (wait.compareTo(Duration.ZERO) <= 0 || questions.size() >= MOST_QUESTIONS) {
            return failedFuture(NO_ANSWER);
        }
        long number = numbers.incrementAndGet();
        CompletableFuture<DataInput> answer = new CompletableFuture<>();
        questions.put(number, new Question(member, answer));
        try {
            sender.execute(() -> {
                sender.schedule(() -> fail(number), wait.toNanos(), NANOSECONDS);
                send(member, kind, number, body);
            });
        } catch (RejectedExecutionException closing) {
            fail(number);
        }
        return answer.thenApply(in -> {
            try {
                return reader.read(in);
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        });
    }

    private void fail(long number) {
        Question question = questions.remove(number);
        if (question != null) {
            question.answer().completeExceptionally(NO_ANSWER);
        }
    }

    /** To every other member, in order. Keep it off event loops. */
    void broadcast(Wire.Kind kind, Wire.Body body) {
        send(null, kind, 0, body);
    }

    private void send(@Nullable Address member, Wire.Kind kind, long number, Wire.Body body) {
        try {
            Message message = new BytesMessage(member, Wire.message(kind, number, body));
            // A request waits for a question and its answer, so they pass whatever else is queued.
            channel.send(member == null ? message : message.setFlag(Message.Flag.OOB));
        } catch (Exception e) {
            LOG.debug("A message to a peer could not be sent", e);
        }
    }

    @Override
    public void receive(Message message) {
        DataInput in = new DataInputStream(
                new ByteArrayInputStream(message.getArray(), message.getOffset(), message.getLength()));
        try {
            if (in.readByte() == Wire.VERSION) {
                dispatch(message.getSrc(), Wire.Kind.valueOf(in.readUTF()), in.readLong(), in);
            }
        } catch (IOException | IllegalArgumentException e) {
            LOG.debug("A peer's message is not of this release", e);
        }
    }

    private void dispatch(Address member, Wire.Kind kind, long number, DataInput body) throws IOException {
        if (kind == Wire.Kind.REFUSAL) {
            fail(number);
        } else if (kind == Wire.Kind.ANSWER) {
            Question question = questions.remove(number);
            if (question != null) {
                question.answer().complete(body);
            }
        } else {
            listener.received(member, kind, body).whenComplete((answer, error) -> {
                if (number != 0) {
                    send(
                            member,
                            error == null ? Wire.Kind.ANSWER : Wire.Kind.REFUSAL,
                            number,
                            error == null ? answer : Wire.Body.EMPTY);
                }
            });
        }
    }

    @Override
    public void viewAccepted(View view) {
        listener.viewChanged(view);
        questions.forEach((number, question) -> {
            if (!view.containsMember(question.member())) {
                fail(number);
            }
        });
    }

    void close() {
        channel.close();
        questions.keySet().forEach(this::fail);
    }
}
