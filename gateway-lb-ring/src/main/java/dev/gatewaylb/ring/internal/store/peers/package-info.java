/** Sharing with no server: the gateways form a JGroups cluster, over TLS with keys that come from their secrets. */
@NullMarked
package dev.gatewaylb.ring.internal.store.peers;

import org.jspecify.annotations.NullMarked;
