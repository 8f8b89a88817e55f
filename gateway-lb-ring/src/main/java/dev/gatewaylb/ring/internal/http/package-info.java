/** Reads values from requests and responses, whichever stack they came by. */
@NullMarked
package dev.gatewaylb.ring.internal.http;

import org.jspecify.annotations.NullMarked;
