/** Real gateways, backends and servers on loopback, for tests. */
@NullMarked
package dev.gatewaylb.testing;

import org.jspecify.annotations.NullMarked;
