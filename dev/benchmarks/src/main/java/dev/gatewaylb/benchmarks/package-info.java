/** Micro-benchmarks of the ring, the pins and the decision, each beside its peers. */
@NullMarked
package dev.gatewaylb.benchmarks;

import org.jspecify.annotations.NullMarked;
