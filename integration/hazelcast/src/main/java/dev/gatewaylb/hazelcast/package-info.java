/** An example of a pin store of your own. */
@NullMarked
package dev.gatewaylb.hazelcast;

import org.jspecify.annotations.NullMarked;
