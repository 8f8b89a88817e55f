/** The pin store contract and the sharded cache. Usable without Spring. */
@NullMarked
package dev.gatewaylb.ring.pin;

import org.jspecify.annotations.NullMarked;
