package dev.gatewaylb.ring.internal.store;

import java.util.Arrays;
import java.util.List;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** New entries on their way into the {@link EvictionOrder}. Threads collect them in lanes of their own, with no lock. */
final class Arrivals {

    static final int LANES = 16;

    /** Gives each lane its own cache line. */
    private static final int SPACING = 16;

    private record Lane(PinEntry latest, @Nullable Lane earlier, int size) {}

    private final AtomicReferenceArray<@Nullable Lane> lanes = new AtomicReferenceArray<>((LANES + 1) * SPACING);

    void add(PinEntry entry) {
        lanes.updateAndGet(ownIndex(), lane -> new Lane(entry, lane, sizeOf(lane) + 1));
    }

    /** How many wait in this thread's lane. */
    int own() {
        return sizeOf(lanes.get(ownIndex()));
    }

    /** Empties this thread's lane, oldest first. */
    List<PinEntry> takeOwn() {
        return take(ownIndex());
    }

    List<PinEntry> takeAll() {
        return IntStream.range(0, LANES)
                .mapToObj(lane -> take(indexOf(lane)))
                .flatMap(List::stream)
                .toList();
    }

    private List<PinEntry> take(int index) {
        Lane lane = lanes.getAndSet(index, null);
        PinEntry[] entries = new PinEntry[sizeOf(lane)];
        for (; lane != null; lane = lane.earlier()) {
            entries[lane.size() - 1] = lane.latest();
        }
        return Arrays.asList(entries);
    }

    private static int sizeOf(@Nullable Lane lane) {
        return lane == null ? 0 : lane.size();
    }

    @SuppressWarnings("deprecation") // Its successor needs Java 19.
    private static int ownIndex() {
        return indexOf((int) (Thread.currentThread().getId() % LANES));
    }

    private static int indexOf(int lane) {
        return (lane + 1) * SPACING;
    }
}
