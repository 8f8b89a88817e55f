/** Where a pin lives: one {@code Affinity} for each value of {@code sticky}. */
@NullMarked
package dev.gatewaylb.ring.internal.affinity;

import org.jspecify.annotations.NullMarked;
