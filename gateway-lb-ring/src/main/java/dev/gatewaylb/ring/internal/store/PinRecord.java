package dev.gatewaylb.ring.internal.store;

import dev.gatewaylb.ring.pin.Pin;
import java.util.Optional;

/**
 * A pin as gateways exchange it, and the one order among the pins of a key. {@code pin.lua} has the same order.
 *
 * @param returned whether the session has made more than one request
 */
public record PinRecord(Pin pin, Origin origin, boolean returned) {

    /** The instance of a record that marks a removal, so that nobody restores the pin. */
    public static final String REMOVED = "";

    /** What the pin's maker knew, from the least to the most. */
    public enum Origin {
        /** It could not ask whether the key had a pin. */
        GUESS,
        /** It asked, and the key had none. */
        CLAIM,
        /** It replaced or removed a pin on purpose, or a backend issued the id. */
        DECISION
    }

    public static PinRecord of(String instance, Origin origin, long now) {
        return new PinRecord(new Pin(instance, now, now), origin, false);
    }

    public boolean isRemoval() {
        return pin.instance().equals(REMOVED);
    }

    /** The pin, unless this marks a removal. */
    Optional<Pin> live() {
        return isRemoval() ? Optional.empty() : Optional.of(pin);
    }

    /**
     * What a key has when these two meet, in either order. The better origin wins. Of two decisions the later wins. Of two
     * claims or guesses the earlier wins, since that one has the session. A removal ends only the pins that are older.
     */
    public PinRecord merge(PinRecord other) {
        if (isRemoval() != other.isRemoval()) {
            PinRecord removal = isRemoval() ? this : other;
            PinRecord live = isRemoval() ? other : this;
            // It becomes a decision, so that it also outranks the pin that was removed.
            return live.pin.created() < removal.pin.created() ? removal : live.from(Origin.DECISION);
        }
        PinRecord winner = outranks(other) ? this : other;
        return pin.instance().equals(other.pin.instance())
                ? new PinRecord(
                        winner.pin.usedAt(Math.max(pin.lastUsed(), other.pin.lastUsed())),
                        winner.origin,
                        returned || other.returned)
                : winner;
    }

    private boolean outranks(PinRecord other) {
        if (origin != other.origin) {
            return origin.compareTo(other.origin) > 0;
        } else if (pin.created() != other.pin.created()) {
            return (origin == Origin.DECISION) == (pin.created() > other.pin.created());
        }
        return pin.instance().compareTo(other.pin.instance()) < 0;
    }

    /** This pin, dated after the one that it replaces, even if that one came from a clock that is ahead. */
    PinRecord after(PinRecord earlier) {
        long created = Math.max(pin.created(), earlier.pin.created() + 1);
        return new PinRecord(
                new Pin(pin.instance(), created, Math.max(created, pin.lastUsed())),
                Origin.DECISION,
                !isRemoval() && (returned || earlier.returned));
    }

    public PinRecord from(Origin other) {
        return new PinRecord(pin, other, returned);
    }

    PinRecord usedAt(long now) {
        return new PinRecord(pin.usedAt(now), origin, true);
    }

    /** Whether both are one pin, whatever their uses. */
    public boolean isSameAs(PinRecord other) {
        return origin == other.origin
                && pin.created() == other.pin.created()
                && pin.instance().equals(other.pin.instance());
    }
}
