package dev.gatewaylb.ring.internal.store;

import dev.gatewaylb.ring.pin.Digest;
import dev.gatewaylb.ring.pin.Pin;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A pin that a store holds. It is its own list node, which keeps it at 32 bytes, so it can be stored only once. */
public class PinEntry {

    /** The instance of an entry that marks a removal, so that nobody restores the pin. */
    public static final String REMOVED = "";

    private final Pin pin;
    private final boolean returned;

    // These belong to EvictionOrder, under its lock.
    @Nullable
    Digest key;

    PinEntry previous = this;
    PinEntry next = this;
    byte queue;

    @SuppressWarnings("this-escape")
    public PinEntry(Pin pin, boolean returned) {
        this.pin = pin;
        this.returned = returned;
    }

    public final Pin pin() {
        return pin;
    }

    /** Whether the session has made more than one request. */
    public final boolean returned() {
        return returned;
    }

    public final boolean isAt(@Nullable String instance) {
        return pin.instance().equals(instance);
    }

    public final boolean isRemoval() {
        return isAt(REMOVED);
    }

    final Digest key() {
        return Objects.requireNonNull(key);
    }
}
