package dev.gatewaylb.ring.internal.store.redis;

/** How far Redis's clock is ahead of this gateway's, in milliseconds. */
record ClockOffset(long millis) {

    static final ClockOffset NONE = new ClockOffset(0);

    /** Within this, the offset stays as it is, so that a time reads the same at every poll. */
    private static final long TOLERANCE = 1_000;

    /** After Redis has told its time, at some moment between these two of this gateway's. A slow answer proves little. */
    ClockOffset corrected(long redisTime, long sent, long received) {
        long least = redisTime - received;
        long most = redisTime - sent;
        if (millis < least - TOLERANCE) {
            return new ClockOffset(least);
        }
        return millis > most + TOLERANCE ? new ClockOffset(most) : this;
    }

    long toRedis(long local) {
        return local + millis;
    }

    long toLocal(long redisTime) {
        return redisTime - millis;
    }
}
