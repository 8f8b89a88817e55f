/** Turns registry events and polls into member lists. */
@NullMarked
package dev.gatewaylb.ring.internal.discovery;

import org.jspecify.annotations.NullMarked;
