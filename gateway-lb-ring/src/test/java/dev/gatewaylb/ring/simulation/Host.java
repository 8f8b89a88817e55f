package dev.gatewaylb.ring.simulation;

import dev.gatewaylb.ring.internal.cluster.Instance;

/** One address, the backend that runs there, and what the registry says of it. */
final class Host {

    enum State {
        RUNNING,
        /** It refuses new connections, and keeps its sessions. */
        REFUSING,
        /** Its backlog is full, so connects time out. */
        BACKLOGGED,
        /** Paused or hung: it accepts connections and answers nothing. */
        FROZEN,
        /** It answers probes, and no request. */
        STUCK,
        /** It resets every connection. */
        BROKEN,
        /** Its sidecar answers everything with a 503. */
        BEHIND_A_SIDECAR,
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
    long since;

    /** Counts its processes. A session lives as long as the one in which it began. */
    int process;

    boolean listed;
    boolean listedOnce;

    /** Whether a gateway with a stale list has sent the stranger at its address a request, and so may have pinned it. */
    boolean strangerIsPinned;

    boolean draining;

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
