package dev.gatewaylb.ring.internal.cluster;

/**
 * How long a trouble has lasted, and how much of that counts against the instance. Time counts only when another instance
 * is seen to work at the end of it, and no one stretch counts for long. So an outage of the whole fleet, or of this
 * gateway's network, uses up little of anyone's time however long it lasts.
 */
final class Countdown {

    private long lasted;
    private long counted;
    private long unwitnessed;

    void pass(long millis, boolean witnessed, long longestStretch) {
        lasted += millis;
        unwitnessed += millis;
        if (witnessed) {
            counted += Math.min(unwitnessed, longestStretch);
            unwitnessed = 0;
        }
    }

    long lasted() {
        return lasted;
    }

    long counted() {
        return counted;
    }

    /** The time since another instance was last seen to work. */
    long unwitnessed() {
        return unwitnessed;
    }
}
