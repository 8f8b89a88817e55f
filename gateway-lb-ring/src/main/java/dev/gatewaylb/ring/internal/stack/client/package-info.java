/** The ring for an application's own load-balanced calls. */
@NullMarked
package dev.gatewaylb.ring.internal.stack.client;

import org.jspecify.annotations.NullMarked;
