/** The immutable ring and its placements. Usable without Spring. */
@NullMarked
package dev.gatewaylb.ring.hash;

import org.jspecify.annotations.NullMarked;
