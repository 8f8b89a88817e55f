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

    static CachedPin local(Pin pin, boolean returned, long outranks) {
        return new CachedPin(pin, returned, State.LOCAL, outranks, null);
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

    boolean isRemoval() {
        return isAt(Layout.REMOVED);
    }

    boolean isAt(@Nullable String instance) {
        return pin().instance().equals(instance);
    }

    /** Whether both are one pin, whatever their uses. */
    boolean isSameAs(@Nullable CachedPin other) {
        return other != null && other.isAt(pin().instance()) && other.pin().created() == pin().created();
    }
}
