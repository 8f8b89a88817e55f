/** How keys are placed on weighted nodes: our ring, and nginx's. */
@NullMarked
package dev.gatewaylb.ring.internal.placement;

import org.jspecify.annotations.NullMarked;
