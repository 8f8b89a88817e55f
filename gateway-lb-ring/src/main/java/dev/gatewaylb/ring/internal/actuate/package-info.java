/** What an operator sees and does: the Actuator endpoint, its page, drains, metrics and traces. */
@NullMarked
package dev.gatewaylb.ring.internal.actuate;

import org.jspecify.annotations.NullMarked;
