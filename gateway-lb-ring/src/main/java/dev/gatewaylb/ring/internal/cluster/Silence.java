package dev.gatewaylb.ring.internal.cluster;

import java.util.concurrent.atomic.AtomicInteger;

/**
 * How long an instance has owed an answer. Requests only say that they asked and that it answered; the {@link
 * OutlierDetector} counts the time between, and probes.
 */
final class Silence {

    /** Long enough that an instance at work is never asked, short enough that few sessions begin on a hung one. */
    static final long SUSPECT_MILLIS = 2_000;

    private static final long PROBE_INTERVAL = 1_000;

    /** Requests since the last answer. Racing ones may count as one, which spares each a fence. */
    private final AtomicInteger unanswered = new AtomicInteger();

    private volatile long millis;
    private volatile boolean suspect;
    private volatile boolean lost;
    private volatile boolean probing;
    private long nextProbe = Long.MIN_VALUE;

    void asked() {
        unanswered.lazySet(Math.min(unanswered.get(), Integer.MAX_VALUE - 1) + 1);
    }

    /** Returns whether that changes the instance's state. */
    boolean end() {
        unanswered.lazySet(0);
        if (millis == 0) {
            return false;
        }
        synchronized (this) {
            boolean was = suspect;
            millis = 0;
            suspect = false;
            lost = false;
            return was;
        }
    }

    /**
     * Lets time pass, and returns how long the silence has lasted.
     *
     * @param most where the count stops
     * @param fewest how many requests must be unanswered before there is a silence at all
     */
    long pass(long elapsed, long most, int fewest) {
        if (unanswered.get() < fewest && millis == 0) {
            return 0;
        }
        synchronized (this) {
            millis = unanswered.get() < fewest ? 0 : Math.min(most, millis + elapsed);
            suspect = millis >= SUSPECT_MILLIS;
            lost &= suspect;
            return millis;
        }
    }

    boolean suspect() {
        return suspect;
    }

    /** Silent past its grace, and ejected until it answers. */
    boolean lost() {
        return lost;
    }

    synchronized void lose() {
        lost = suspect;
    }

    /** One probe at a time, and one a second. If this returns true, {@link #endProbe} must follow. */
    boolean beginProbe(long now) {
        // The clock may step back.
        if (probing || (now < nextProbe && now >= nextProbe - PROBE_INTERVAL)) {
            return false;
        }
        nextProbe = now + PROBE_INTERVAL;
        probing = true;
        return true;
    }

    void endProbe() {
        probing = false;
    }
}
