package dev.gatewaylb.ring.internal.actuate;

/**
 * What one gateway has on one instance. Times are spans in milliseconds, so that they mean the same by any clock.
 *
 * @param ownPins pins that no other gateway has
 * @param copies the gateway's copies of pins in a shared store
 * @param pinsLeft until the last of either kind expires
 * @param sinceCookie since the last request of a session that carries its own pin; {@link #NEVER} if there was none
 * @param cookieLeft until that session expires
 */
record Usage(Takes takes, int inFlight, long ownPins, long copies, long pinsLeft, long sinceCookie, long cookieLeft) {
    static final long NEVER = -1;

    /** What the gateway still sends to the instance. */
    enum Takes {
        /** It is not draining. */
        ALL,
        /** It is draining, but no other instance is available. */
        FALLBACK,
        PINNED,
        /** Its sessions move at their next request. */
        NOTHING
    }
}
