/** Sticky sessions for Spring Cloud Gateway. Types marked {@link dev.gatewaylb.ring.Internal} are not API. */
@NullMarked
package dev.gatewaylb.ring;

import org.jspecify.annotations.NullMarked;
