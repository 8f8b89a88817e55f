package dev.gatewaylb.ring.internal.store;

import dev.gatewaylb.ring.pin.Digest;
import dev.gatewaylb.ring.pin.Pin;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A pin that a store holds. It has the pin's fields in itself, which spares a hit one wait for memory. It is also its
 * own list node, so it can be stored only once.
 */
public class PinEntry {

    /** The instance of an entry that marks a removal, so that nobody restores the pin. */
    public static final String REMOVED = "";

    private final String instance;
    private final long created;
    private final long lastUsed;
    private final boolean returned;

    // These belong to EvictionOrder, under its lock.
    @Nullable
    Digest key;

    PinEntry previous = this;
    PinEntry next = this;
    byte queue;

    @SuppressWarnings("this-escape")
    public PinEntry(Pin pin, boolean returned) {
        this.instance = pin.instance();
        this.created = pin.created();
        this.lastUsed = pin.lastUsed();
        this.returned = returned;
    }

    public final Pin pin() {
        return new Pin(instance, created, lastUsed);
    }

    /** Whether the session has made more than one request. */
    public final boolean returned() {
        return returned;
    }

    public final boolean isAt(@Nullable String other) {
        return instance.equals(other);
    }

    public final boolean isRemoval() {
        return isAt(REMOVED);
    }

    final Digest key() {
        return Objects.requireNonNull(key);
    }
}
