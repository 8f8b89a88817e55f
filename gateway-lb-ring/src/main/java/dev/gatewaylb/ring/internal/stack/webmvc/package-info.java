/** Translates between Gateway Server WebMVC and a request. */
@NullMarked
package dev.gatewaylb.ring.internal.stack.webmvc;

import org.jspecify.annotations.NullMarked;
