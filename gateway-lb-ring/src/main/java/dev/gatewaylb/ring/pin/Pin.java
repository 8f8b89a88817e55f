package dev.gatewaylb.ring.pin;

/**
 * Where a session lives. Times are milliseconds since the epoch.
 *
 * @param instance the instance's identity
 * @param created when the session was pinned to this instance
 * @param lastUsed when the pin was last renewed, which trails its last use by a fraction of the ttl
 */
public record Pin(String instance, long created, long lastUsed) {

    /** This pin after a use. A clock that steps back does not shorten its life. */
    public Pin usedAt(long now) {
        return new Pin(instance, created, Math.max(lastUsed, now));
    }
}
