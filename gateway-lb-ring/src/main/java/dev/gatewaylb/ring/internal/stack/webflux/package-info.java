/** Translates between the reactive gateway and a request. */
@NullMarked
package dev.gatewaylb.ring.internal.stack.webflux;

import org.jspecify.annotations.NullMarked;
