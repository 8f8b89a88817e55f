package dev.gatewaylb.ring.internal.store;

import java.util.HashMap;
import java.util.Map;

/** Live pins, counted by instance. Not thread-safe while it is added to. */
public final class PinTally {
    private static final class Row {
        long pins;
        long lastExpiry;
    }

    private static final Row NONE = new Row();

    private final Map<String, Row> rows = new HashMap<>();
    private final long begun;
    private long total;

    public PinTally(long begun) {
        this.begun = begun;
    }

    public void add(String instance, long expiry) {
        Row row = rows.computeIfAbsent(instance, id -> new Row());
        row.pins++;
        row.lastExpiry = Math.max(row.lastExpiry, expiry);
        total++;
    }

    /** When the counting began, in epoch milliseconds. */
    public long begun() {
        return begun;
    }

    public long total() {
        return total;
    }

    public long pins(String instance) {
        return rows.getOrDefault(instance, NONE).pins;
    }

    /** When the instance's last pin expires if none is used again; 0 if it has none. */
    public long lastExpiry(String instance) {
        return rows.getOrDefault(instance, NONE).lastExpiry;
    }
}
