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
        /** Redis had this pin, and has not heard of its latest use. */
        USED,
        /** Written while Redis did not answer. */
        LOCAL
    }

    final State state;
    /** This pin replaces a record in Redis that was created no later than this. */
    final long outranks;
    /** When Redis confirmed it; see {@link ChangeFeed}. */
    final @Nullable Object era;

    private CachedPin(Pin pin, boolean returned, State state, long outranks, @Nullable Object era) {
        super(pin, returned);
        this.state = state;
        this.outranks = outranks;
        this.era = era;
    }

    static CachedPin saved(Pin pin, boolean returned, @Nullable Object era) {
        return new CachedPin(pin, returned, State.SAVED, pin.created() - 1, era);
    }

    /** A new pin that is later than the held one, whatever the clock says. */
    static CachedPin after(@Nullable CachedPin held, String instance, long outranks, long now) {
        long created = Math.max(now, held == null ? 0 : held.pin().created() + 1);
        return new CachedPin(
                new Pin(instance, created, created), held != null && held.returned(), State.LOCAL, outranks, null);
    }

    CachedPin usedAt(long now) {
        return new CachedPin(pin().usedAt(now), true, state == State.LOCAL ? state : State.USED, outranks, era);
    }

    CachedPin doubted() {
        return new CachedPin(pin(), returned(), state, outranks, null);
    }

    /** What a move of this pin outranks: all that it does, and itself if Redis has it. */
    long outranksWhenMoved() {
        return state == State.LOCAL ? outranks : pin().created();
    }

    boolean isConfirmedAfter(CachedPin other) {
        return state != State.LOCAL && pin().created() > other.pin().created();
    }

    /** Whether both are one pin, whatever their uses. */
    boolean isSameAs(@Nullable CachedPin other) {
        return other != null && other.isAt(pin().instance()) && other.pin().created() == pin().created();
    }
}
