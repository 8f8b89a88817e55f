package dev.gatewaylb.ring.internal.discovery;

/**
 * How the registry has answered for one service. Times are in epoch milliseconds, and 0 for never.
 *
 * @param failing whether the latest read failed
 * @param doubtsEmpty whether it says "no instances" and is not believed yet
 * @param refusedLists how many lists were too large to place
 */
public record RegistryStatus(
        long lastAnswer,
        long errors,
        boolean failing,
        boolean doubtsEmpty,
        long builtAt,
        long rebuilds,
        long refusedLists) {

    static final RegistryStatus UNREAD = new RegistryStatus(0, 0, false, false, 0, 0, 0);
}
