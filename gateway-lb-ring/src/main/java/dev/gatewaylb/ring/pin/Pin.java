package dev.gatewaylb.ring.pin;

/**
 * Where a session lives. Times are milliseconds since the epoch.
 *
 * @param instance the instance's identity
 * @param created when the session was pinned to this instance
 * @param lastUsed when the pin was last renewed, which trails its last use by a fraction of the ttl
 */
public record Pin(String instance, long created, long lastUsed) {}
