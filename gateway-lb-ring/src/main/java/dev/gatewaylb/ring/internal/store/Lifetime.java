package dev.gatewaylb.ring.internal.store;

import dev.gatewaylb.ring.pin.Pin;
import java.time.Duration;

/**
 * When a pin is renewed and when it expires, in milliseconds.
 *
 * <p>Recording every use would make each hit a write. So a use is recorded only once the last record is an eighth of
 * the ttl old, and the pin lives that eighth longer: it expires between 1 and 1.125 ttl after its last use.
 */
public final class Lifetime {

    // Longer than any process runs, and short enough for sums here and for Lua's doubles.
    private static final Duration FOREVER = Duration.ofDays(100 * 365);

    private final long ttl;
    private final long slack;
    // Until the ttl last changed, uses went unrecorded for up to formerSlack.
    private final long changed;
    private final long formerSlack;

    private Lifetime(Duration ttl, long changed, long formerSlack) {
        if (ttl.compareTo(Duration.ofMillis(1)) < 0) {
            throw new IllegalArgumentException("ttl is " + ttl + ", but must be at least 1ms");
        }
        this.ttl = (ttl.compareTo(FOREVER) > 0 ? FOREVER : ttl).toMillis();
        this.slack = this.ttl / 8;
        this.changed = changed;
        this.formerSlack = formerSlack;
    }

    public static Lifetime of(Duration ttl) {
        return new Lifetime(ttl, 0, 0);
    }

    Lifetime changeTo(Duration newTtl, long now) {
        Lifetime next = new Lifetime(newTtl, now, now - changed < ttl ? Math.max(slack, formerSlack) : slack);
        return next.ttl == ttl ? this : next;
    }

    /** How long a pin lives after a use that was recorded. */
    public Duration afterRenewal() {
        return Duration.ofMillis(ttl + slack);
    }

    /** The first moment at which the pin is gone. */
    public long expiry(Pin pin) {
        long latestUse = Math.max(pin.lastUsed() + slack, Math.min(pin.lastUsed() + formerSlack, changed));
        return latestUse + ttl;
    }

    /**
     * Adjusts a pin that a server still holds to this gateway's clock. A wrong clock elsewhere then neither expires the
     * pin here nor delays its renewal.
     */
    public Pin onOurClock(Pin pin, long now) {
        if (pin.lastUsed() > now) {
            return new Pin(pin.instance(), pin.created(), now);
        }
        long expiry = expiry(pin);
        // A moment of life is enough for the request at hand to renew it.
        long moment = Math.min(1_000, (expiry - pin.lastUsed()) / 2);
        return expiry > now ? pin : pin.usedAt(pin.lastUsed() + now - expiry + moment);
    }

    /** Whether a use now must be recorded. */
    boolean isDue(Pin pin, long now) {
        return now - pin.lastUsed() >= slack;
    }

    /** Whether the pin alone shows that a use now changes nothing: it has been renewed, and lately. */
    public boolean isFresh(Pin pin, long now) {
        return pin.lastUsed() > pin.created() && !isDue(pin, now);
    }
}
