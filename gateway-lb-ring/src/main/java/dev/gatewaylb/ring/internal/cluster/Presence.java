package dev.gatewaylb.ring.internal.cluster;

import org.jspecify.annotations.Nullable;

/**
 * Is the instance wanted? The registry, the split and the operator answer that.
 *
 * <pre>
 *                a list omits it                    its linger ends, or it is seen to have stopped
 *     LISTED ----------------------> LINGERING ----------------------------------------------------> GONE
 *        ^                             |   ^                                                         |  |
 *        |                             |   +---- another gateway's pin names its address ------------+  |
 *        +------- a list has it -------+----------------------------------------------------------------+
 * </pre>
 *
 * <p>A listed instance is open, or draining with an optional deadline. One that lingers keeps its sessions and gets no new
 * ones. Its {@link Member} applies each event to a copy and publishes that, so what a request reads never changes.
 */
final class Presence implements Cloneable {

    enum Place {
        LISTED,
        LINGERING,
        GONE
    }

    static final long NEVER = Long.MAX_VALUE;

    private static final long LONGEST_OMISSION = 60_000;

    Instance instance;

    @Nullable
    String version;

    Place place = Place.GONE;

    /** When a list first omitted it; never if it is listed, or is here only because a pin named it. */
    long leftAt = NEVER;

    /** When its linger ends, whether or not it lasts that long. */
    long lingersUntil = Long.MIN_VALUE;

    long goneAt = Long.MIN_VALUE;

    /**
     * When the pin was made that last caused its adoption. That time is by another gateway's clock, which may be ahead.
     */
    long namedAt = Long.MIN_VALUE;

    /** For an instance that is known only from a pin: it counts as gone if a list from after this time lacks it. */
    private long dueBy = NEVER;

    /** From this time on, its address may belong to another application. Only a newer pin is trusted. */
    long doubtedAt = Long.MIN_VALUE;

    /** The ends of its join delay and its warm-up. */
    long opensAt;

    long warmAt;

    /** The drain that was asked for at the endpoint. */
    @Nullable
    Drain requested;

    /** Since when the registry or the split drains it. */
    long declaredAt = NEVER;

    /** The drain that applies, from the operator, the registry, the split or the linger. */
    @Nullable
    Drain drain;

    boolean shareless;
    boolean recalled;

    /** Whether its version serves only the requests that match it. */
    boolean exclusive;

    Presence(Instance instance) {
        this.instance = instance;
    }

    @Override
    protected Presence clone() {
        try {
            return (Presence) super.clone();
        } catch (CloneNotSupportedException e) {
            throw new AssertionError(e);
        }
    }

    boolean gone(long now) {
        return now >= goneAt || place == Place.GONE;
    }

    /** An instance that one answer left out, or that lingered alive all along, has not restarted and stays warm. */
    void list(Instance latest, ServiceSettings settings, boolean warm, long now) {
        long onePoll = Math.min(LONGEST_OMISSION, 2 * settings.refreshInterval().toMillis() + 1_000);
        boolean stayed = leftAt != NEVER
                && latest.address().equals(instance.address())
                && goneAt >= lingersUntil
                && (now < goneAt || now - leftAt <= onePoll);
        if (place != Place.LISTED && !stayed) {
            opensAt = now + settings.joinDelay().toMillis();
            long end = opensAt + settings.warmUp().toMillis();
            warmAt = warm || end == now ? 0 : end;
        }
        enter(Place.LISTED, latest, NEVER, Long.MIN_VALUE);
    }

    void leave(ServiceSettings settings, long now) {
        place = settings.linger().isZero() ? Place.GONE : Place.LINGERING;
        leftAt = now;
        lingersUntil = now + settings.linger().toMillis();
        goneAt = lingersUntil;
    }

    /** Makes it a lingering member because a pin names it, although no list here does. */
    void adopt(Instance named, long pinMade, long listedBy, long doubted) {
        namedAt = pinMade;
        enter(Place.LINGERING, named, listedBy, doubted);
    }

    private void enter(Place next, Instance latest, long listedBy, long doubted) {
        place = next;
        instance = latest;
        leftAt = NEVER;
        lingersUntil = Long.MIN_VALUE;
        goneAt = NEVER;
        dueBy = listedBy;
        doubtedAt = doubted;
    }

    /** Ends its linger. It does nothing to a listed instance. */
    void vacate(long now) {
        if (place == Place.LINGERING) {
            place = Place.GONE;
            goneAt = Math.min(goneAt, now);
        }
    }

    /** Works out what follows from the other fields and the time. {@code listedAt} is that of the latest list. */
    void review(ServiceSettings settings, long listedAt, long now) {
        if (gone(now) || listedAt >= dueBy) {
            vacate(now);
        }
        if (place == Place.LINGERING && leftAt != NEVER) {
            // An operator who gave a drain a deadline wants its sessions kept until then.
            goneAt = Math.max(lingersUntil, requested != null && requested.hasDeadline() ? requested.deadline() : 0);
        }
        if (place != Place.GONE) {
            version = settings.split().isOn() ? instance.label(settings.split().by()) : null;
        }
        // A linger is a drain too, as far as it needs a deadline.
        long timeout = settings.drainTimeout().toMillis();
        boolean declared = shareless || instance.draining() || (place != Place.LISTED && timeout != 0);
        declaredAt = declared ? Math.min(declaredAt, now) : NEVER;
        long began = Math.min(declaredAt, requested == null ? NEVER : requested.began());
        if (requested != null && requested.hasDeadline()) {
            drain = requested;
        } else {
            drain = began == NEVER ? null : new Drain(began, timeout == 0 ? Drain.NO_DEADLINE : began + timeout);
        }
    }

    /** Why the session at this position must be elsewhere by now; null if it may stay. */
    @Nullable
    Reason evicts(long position, long now) {
        return recalled ? Reason.RECALLED : drain != null && drain.isOverFor(position, now) ? Reason.DRAINED : null;
    }
}
