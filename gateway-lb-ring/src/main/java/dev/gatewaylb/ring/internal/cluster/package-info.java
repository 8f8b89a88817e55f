/** Members, their state and the one decision. Knows neither Spring nor HTTP. */
@NullMarked
package dev.gatewaylb.ring.internal.cluster;

import org.jspecify.annotations.NullMarked;
