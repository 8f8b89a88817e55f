/** The {@code Ring} filter of the reactive gateway. */
@NullMarked
package dev.gatewaylb.ring.gateway;

import org.jspecify.annotations.NullMarked;
