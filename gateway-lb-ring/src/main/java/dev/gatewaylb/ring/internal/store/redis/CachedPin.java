package dev.gatewaylb.ring.internal.store.redis;

import dev.gatewaylb.ring.internal.store.PinEntry;
import dev.gatewaylb.ring.pin.Pin;
import org.jspecify.annotations.Nullable;

/** A pin in the near cache, with what is known of its copy in Redis. */
final class CachedPin extends PinEntry {

    /** Outranks no record: a pin from the ring, made while Redis could not be asked, is only a guess. */
    static final long NOTHING = -1;

    enum State {
        /** Redis had this. */
        SAVED,
        /** Redis had this pin, and has not heard of its latest use or has lost it. */
        OWED,
        /** Written while Redis did not answer. */
        LOCAL
    }

    /** What the pin's maker knew. It decides between two pins of one key. */
    enum Origin {
        /** It replaced a pin on purpose, or a backend issued the id. The later of two decisions wins. */
        DECISION,
        /** Redis had no pin, which it may have lost. An older pin that a gateway still holds wins. */
        CLAIM,
        /** Redis could not be asked. A pin that Redis had confirmed wins. */
        GUESS
    }

    final State state;
    final Origin origin;
    /** This pin replaces a record in Redis that was created no later than this. */
    final long outranks;
    /** When Redis confirmed it; see {@link ChangeFeed}. */
    final @Nullable Object era;

    private CachedPin(Pin pin, boolean returned, State state, Origin origin, long outranks, @Nullable Object era) {
        super(pin, returned);
        this.state = state;
        this.origin = origin;
        this.outranks = outranks;
        this.era = era;
    }

    static CachedPin saved(Pin pin, boolean returned, Origin origin, @Nullable Object era) {
        return new CachedPin(pin, returned, State.SAVED, origin, pin.created() - 1, era);
    }

    /** A new pin that is later than the held one, whatever the clock says. */
    static CachedPin after(@Nullable CachedPin held, String instance, Origin origin, long outranks, long now) {
        long created = Math.max(now, held == null ? 0 : held.pin().created() + 1);
        Pin pin = new Pin(instance, created, created);
        return new CachedPin(pin, held != null && held.returned(), State.LOCAL, origin, outranks, null);
    }

    CachedPin usedAt(long now) {
        return owed(pin().usedAt(now), true);
    }

    /** This pin, to be sent to Redis again. */
    CachedPin owed() {
        return owed(pin(), returned());
    }

    private CachedPin owed(Pin pin, boolean returned) {
        return new CachedPin(pin, returned, state == State.LOCAL ? state : State.OWED, origin, outranks, era);
    }

    CachedPin doubted() {
        return new CachedPin(pin(), returned(), state, origin, outranks, null);
    }

    /** What a move of this pin outranks: all that it does, and itself if Redis has it. */
    long outranksWhenMoved() {
        return state == State.LOCAL ? outranks : pin().created();
    }

    /** A move of a pin that Redis never had is as much a guess as that pin. */
    Origin originWhenMoved() {
        return state == State.LOCAL ? origin : Origin.DECISION;
    }

    boolean isSaved() {
        return state == State.SAVED;
    }

    boolean isConfirmedAfter(CachedPin other) {
        return state != State.LOCAL && pin().created() > other.pin().created();
    }

    /** Whether both are one pin, whatever their uses. */
    boolean isSameAs(@Nullable CachedPin other) {
        return other != null && other.isAt(pin().instance()) && other.pin().created() == pin().created();
    }
}
