/** Properties and wiring. */
@NullMarked
package dev.gatewaylb.ring.autoconfigure;

import org.jspecify.annotations.NullMarked;
