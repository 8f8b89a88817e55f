/** One request's life, for every stack: key, pin, decision, attempt, outcome. */
@NullMarked
package dev.gatewaylb.ring.internal.request;

import org.jspecify.annotations.NullMarked;
