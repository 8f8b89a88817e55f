/** An example of a user's own pin store. */
@NullMarked
package dev.gatewaylb.jdbc;

import org.jspecify.annotations.NullMarked;
