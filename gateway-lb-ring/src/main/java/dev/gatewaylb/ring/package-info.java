/** Sticky sessions for Spring Cloud Gateway. Its API is listed in docs/java-api.md. */
@NullMarked
package dev.gatewaylb.ring;

import org.jspecify.annotations.NullMarked;
