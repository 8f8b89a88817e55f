package dev.gatewaylb.ring.internal.request;

/** How far a request got before its error, as far as its stack can tell. */
public enum Sent {
    /** It never had a connection. */
    NOTHING,
    /** It may have had a connection, but wrote nothing to it. */
    NOT_YET,
    /** It may have been written, and could be written again. */
    PERHAPS,
    /** Its body has been touched, and cannot be read again. */
    BODY
}
