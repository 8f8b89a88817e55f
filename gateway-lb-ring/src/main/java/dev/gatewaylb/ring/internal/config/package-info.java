/** The {@code gateway.ring} properties, as Boot binds them. */
@NullMarked
package dev.gatewaylb.ring.internal.config;

import org.jspecify.annotations.NullMarked;
