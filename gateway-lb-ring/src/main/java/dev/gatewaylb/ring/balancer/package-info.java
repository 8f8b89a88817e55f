/** Members, their state and the one decision. Knows neither Spring nor HTTP. */
@NullMarked
package dev.gatewaylb.ring.balancer;

import org.jspecify.annotations.NullMarked;
