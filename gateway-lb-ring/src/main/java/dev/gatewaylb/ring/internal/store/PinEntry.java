package dev.gatewaylb.ring.internal.store;

import dev.gatewaylb.ring.pin.Digest;
import dev.gatewaylb.ring.pin.Pin;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A {@link PinRecord} in a table. It has the record's fields in itself, which spares a hit one wait for memory. It is also
 * its own list node, so it can be stored only once.
 */
public final class PinEntry {

    /** What the other gateways know of it. */
    enum State {
        SAVED,
        /** They have had this pin, and have missed its latest use or lost it. */
        OWED,
        /** They have never had it. */
        LOCAL
    }

    private static final PinRecord.Origin[] ORIGINS = PinRecord.Origin.values();
    private static final State[] STATES = State.values();

    private final String instance;
    private final long created;
    private final long lastUsed;
    private final boolean returned;

    // As bytes, which keeps an entry at 48 bytes.
    private final byte origin;
    private final byte state;

    // These belong to EvictionOrder, under its lock.
    @Nullable
    Digest key;

    PinEntry previous = this;
    PinEntry next = this;
    byte queue;

    @SuppressWarnings("EnumOrdinal") // They never leave the process.
    PinEntry(PinRecord record, State state) {
        this.instance = record.pin().instance();
        this.created = record.pin().created();
        this.lastUsed = record.pin().lastUsed();
        this.returned = record.returned();
        this.origin = (byte) record.origin().ordinal();
        this.state = (byte) state.ordinal();
    }

    public Pin pin() {
        return new Pin(instance, created, lastUsed);
    }

    public PinRecord record() {
        return new PinRecord(pin(), ORIGINS[origin], returned);
    }

    State state() {
        return STATES[state];
    }

    /** The state after a change that the other gateways have yet to hear of. */
    State owing() {
        return state() == State.LOCAL ? State.LOCAL : State.OWED;
    }

    boolean returned() {
        return returned;
    }

    String instance() {
        return instance;
    }

    public boolean isAt(@Nullable String other) {
        return instance.equals(other);
    }

    boolean isRemoval() {
        return isAt(PinRecord.REMOVED);
    }

    Digest key() {
        return Objects.requireNonNull(key);
    }
}
