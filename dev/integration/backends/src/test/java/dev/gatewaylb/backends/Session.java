package dev.gatewaylb.backends;

/** A client's session with one backend. */
interface Session {

    /** The name that the backend gave when the session began. */
    String instance();

    /** Uses the session, and fails unless the same backend answers from the same session. */
    void goOn();
}
