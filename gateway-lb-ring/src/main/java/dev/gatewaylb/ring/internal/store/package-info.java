/** Pins in this process, and what every store has in common. */
@NullMarked
package dev.gatewaylb.ring.internal.store;

import org.jspecify.annotations.NullMarked;
