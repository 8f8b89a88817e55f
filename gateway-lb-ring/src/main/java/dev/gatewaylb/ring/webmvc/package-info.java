/** The {@code Ring} filter of Gateway Server WebMVC. */
@NullMarked
package dev.gatewaylb.ring.webmvc;

import org.jspecify.annotations.NullMarked;
