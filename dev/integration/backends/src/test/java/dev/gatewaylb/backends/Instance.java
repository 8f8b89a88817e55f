package dev.gatewaylb.backends;

/** A running backend. */
interface Instance {

    /** Host and port. */
    String address();

    /** What the ring knows it by. */
    default String id() {
        return address();
    }
}
