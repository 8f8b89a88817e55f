package dev.gatewaylb.ring.simulation;

import dev.gatewaylb.ring.internal.cluster.Instance;

/** One address, the backend that runs there, and what the registry says of it. */
final class Host {

    enum State {
        RUNNING,
        /** Paused or hung: it accepts connections and answers nothing. */
        FROZEN,
        /** It resets every connection. */
        BROKEN,
        STOPPED,
        /** Another application has the address. */
        TAKEN
    }

    record Entry(String id, String address, double weight, boolean draining, String version) implements Instance {
        @Override
        public String label(String name) {
            return version;
        }
    }

    final int index;
    final String id;
    State state = State.RUNNING;
    boolean listed;
    boolean draining;
    long leftAt = Schedule.NEVER;

    Host(int index, String id) {
        this.index = index;
        this.id = id;
    }

    Entry entry() {
        return new Entry(id, id, 1, draining, version());
    }

    String version() {
        return index % 2 == 0 ? "old" : "new";
    }

    @Override
    public String toString() {
        return id;
    }
}
