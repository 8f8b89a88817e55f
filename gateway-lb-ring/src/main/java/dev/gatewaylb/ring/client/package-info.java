/** The ring for an application's own load-balanced calls. */
@NullMarked
package dev.gatewaylb.ring.client;

import org.jspecify.annotations.NullMarked;
