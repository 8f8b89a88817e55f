/** Nothing under this package is API: it may change in any release. */
@NullMarked
package dev.gatewaylb.ring.internal;

import org.jspecify.annotations.NullMarked;
