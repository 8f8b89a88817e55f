package dev.gatewaylb.benchmarks;

import dev.gatewaylb.ring.hash.HashRing;
import dev.gatewaylb.ring.internal.route.Route;
import java.lang.management.ManagementFactory;
import java.lang.ref.Reference;
import java.util.Objects;
import java.util.function.Supplier;

/** What rings and pins hold on the heap, as the difference between two full collections. */
final class MemoryReport {

    private MemoryReport() {}

    static void print() {
        // Loads the classes, whose own objects would otherwise count.
        pin(Inputs.route(10), 10, 36);

        for (int instances : new int[] {100, 1000, 10_000}) {
            long bytes = retained(() -> HashRing.of(Inputs.addresses(instances)));
            System.out.printf("ring of %,9d instances: %7.1f MB%n", instances, bytes / 1e6);
        }
        for (int pins : new int[] {100_000, 1_000_000}) {
            for (int keyLength : new int[] {36, 1024}) {
                Route route = Inputs.route(pins);
                long bytes = retained(() -> pin(route, pins, keyLength));
                System.out.printf(
                        "%,9d pins, keys of %4d characters: %5.1f bytes a pin%n",
                        pins, keyLength, (double) bytes / pins);
            }
        }
    }

    private static Route pin(Route route, int pins, int keyLength) {
        String padding = "k".repeat(keyLength - 10);
        for (int request = 0; request < 2 * pins; request++) {
            Inputs.request(route, padding + (1_000_000_000 + request % pins));
        }
        long held = Objects.requireNonNull(route.group().store()).size();
        if (held != pins) {
            throw new IllegalStateException("The store holds " + held + " of " + pins + " pins");
        }
        return route;
    }

    private static long retained(Supplier<Object> make) {
        long before = usedHeap();
        Object made = make.get();
        try {
            return usedHeap() - before;
        } finally {
            Reference.reachabilityFence(made);
        }
    }

    private static long usedHeap() {
        System.gc();
        return ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed();
    }
}
