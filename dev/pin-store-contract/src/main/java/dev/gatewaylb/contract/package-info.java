/** The tests that every pin store must pass. */
@NullMarked
package dev.gatewaylb.contract;

import org.jspecify.annotations.NullMarked;
