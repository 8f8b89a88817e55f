/** Backends, a registry and controls to play with, under the {@code demo} profile only. */
@NullMarked
package dev.gatewaylb.sample.demo;

import org.jspecify.annotations.NullMarked;
