/** The arguments of {@code Ring}, the live route, and the registry of all routes. */
@NullMarked
package dev.gatewaylb.ring.internal.route;

import org.jspecify.annotations.NullMarked;
