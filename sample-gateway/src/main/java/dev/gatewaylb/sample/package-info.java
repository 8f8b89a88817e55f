/** An ordinary gateway. The library needs no code here. */
@NullMarked
package dev.gatewaylb.sample;

import org.jspecify.annotations.NullMarked;
