package dev.gatewaylb.ring.bytes;

import static org.awaitility.Awaitility.await;

import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.ByteBufUtil;
import io.netty.util.ResourceLeakDetector;
import java.time.Duration;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CopyOnWriteArrayList;

/** What Netty's paranoid leak detection reports while this is open. */
final class Leaks implements AutoCloseable {
    private final ResourceLeakDetector.Level before = ResourceLeakDetector.getLevel();
    private final List<String> reports = new CopyOnWriteArrayList<>();

    Leaks() {
        ResourceLeakDetector.setLevel(ResourceLeakDetector.Level.PARANOID);
        ByteBufUtil.setLeakListener((type, records) -> reports.add(records));
        collect();
    }

    /** Leaks a buffer on purpose and waits for its report, so an empty answer shows that detection found no other. */
    List<String> collect() {
        String bait = UUID.randomUUID().toString();
        ByteBufAllocator.DEFAULT.buffer().touch(bait);
        await().atMost(Duration.ofSeconds(60)).until(() -> {
            System.gc();
            ByteBufAllocator.DEFAULT.buffer().release();
            return reports.removeIf(report -> report.contains(bait));
        });
        ByteBufAllocator.DEFAULT.buffer().release();
        List<String> found = List.copyOf(reports);
        reports.clear();
        return found;
    }

    @Override
    public void close() {
        ByteBufUtil.setLeakListener(null);
        ResourceLeakDetector.setLevel(before);
    }
}
