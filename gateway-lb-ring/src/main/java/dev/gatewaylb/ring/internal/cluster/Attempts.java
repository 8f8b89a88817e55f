package dev.gatewaylb.ring.internal.cluster;

import dev.gatewaylb.ring.pin.Digest;
import org.jspecify.annotations.Nullable;

/**
 * Which instance has a request now, which have had it, and what each outcome says of the instance. An attempt is
 * counted in flight until the next one or the end.
 *
 * <p>It is the base of {@link Visit} rather than a field there, so that a request costs one object.
 */
abstract class Attempts {

    private record Tried(
            Member member, boolean refused, @Nullable Tried earlier) {}

    final RingRoute route;

    private @Nullable Digest digest;
    private @Nullable Decision current;
    private @Nullable Tried tried;
    private int answersBefore;
    private boolean uncounted;
    private boolean trial;
    private boolean ended;

    Attempts(RingRoute route) {
        this.route = route;
    }

    /** Before the first attempt, for a request whose end nobody will see: it holds nothing, and needs no end. */
    public void uncounted() {
        uncounted = true;
    }

    /** The instance did not accept the connection, so nothing was sent. */
    public void refused() {
        Member member = member();
        if (member != null) {
            service().traffic().refused(member);
            release(true);
        }
    }

    /**
     * The request may have reached the instance, and failed there. That says nothing of an instance that has answered
     * others meanwhile.
     *
     * @param client equal for one client's requests
     */
    public void failed(int kind, int client) {
        Member member = member();
        if (member != null && member.answers.intValue() == answersBefore) {
            service().traffic().failed(member, kind, client);
        }
    }

    /** Records the decision and counts its attempt. Does neither, and returns false, once the request has ended. */
    final synchronized boolean begin(Decision decision, long now) {
        if (ended) {
            return false;
        }
        route.decided(decision.reason());
        Member member = decision.member();
        if (member != null) {
            current = decision;
            answersBefore = member.answers.intValue();
            count(member, 1);
            trial = !uncounted && member.health.beginTrial(now);
        }
        return true;
    }

    /** Closes the attempt under way, if there is one. */
    final void release(boolean refused) {
        if (current != null) {
            synchronized (this) {
                Member member = stop();
                if (member != null) {
                    passOver(member, refused);
                }
            }
        }
    }

    /** Closes the attempt under way and allows no other. The caller holds this object's lock. */
    final void finish() {
        ended = true;
        stop();
    }

    private @Nullable Member stop() {
        Member member = member();
        if (member != null) {
            current = null;
            count(member, -1);
            endTrial(member);
        }
        return member;
    }

    private void count(Member member, int requests) {
        if (!uncounted) {
            service().traffic().add(member, requests);
            route.keyLoad(digest, requests);
        }
    }

    /** An answer ends a trial at once, though its body may stream for long. */
    final void endTrial(Member member) {
        if (trial) {
            synchronized (this) {
                if (trial) {
                    trial = false;
                    member.health.endTrial();
                }
            }
        }
    }

    /** Leaves the member out of later attempts. */
    final void passOver(Member member, boolean refused) {
        tried = new Tried(member, refused, tried);
    }

    final void startOver() {
        tried = null;
    }

    /** The digest of the key whose load this request is. */
    final @Nullable Digest digest() {
        return digest;
    }

    /** Once an attempt may be under way, the caller holds this object's lock. */
    final void digest(@Nullable Digest next) {
        if (current != null && !uncounted) {
            route.keyLoad(digest, -1);
            route.keyLoad(next, 1);
        }
        digest = next;
    }

    final boolean ended() {
        return ended;
    }

    /** The decision of the attempt under way. */
    final @Nullable Decision current() {
        return current;
    }

    final @Nullable Member member() {
        Decision decision = current;
        return decision == null ? null : decision.member();
    }

    final boolean tried(Member member) {
        return attemptOn(member) != null;
    }

    final boolean refusedBy(Member member) {
        Tried attempt = attemptOn(member);
        return attempt != null && attempt.refused();
    }

    /** Null on the first attempt. */
    final @Nullable Reason whyAgain() {
        return tried == null ? null : tried.refused() ? Reason.REFUSED : Reason.RETRY;
    }

    private @Nullable Tried attemptOn(Member member) {
        Tried attempt = tried;
        while (attempt != null && !attempt.member().equals(member)) {
            attempt = attempt.earlier();
        }
        return attempt;
    }

    final Service service() {
        return route.group().service();
    }
}
