/** Pins and drains that all gateways share, in Redis. The layout is described in docs/maintainers.md. */
@NullMarked
package dev.gatewaylb.ring.internal.store.redis;

import org.jspecify.annotations.NullMarked;
