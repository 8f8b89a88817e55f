/** What every HTTP stack shares: the arguments of a route, keys, cookies and the load balancer. */
@NullMarked
package dev.gatewaylb.ring.internal.route;

import org.jspecify.annotations.NullMarked;
