package dev.gatewaylb.ring.internal.placement;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntToDoubleFunction;
import java.util.function.LongConsumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.zip.CRC32;
import org.jspecify.annotations.Nullable;

/** The owners that nginx's {@code hash ... consistent} picks: the first point at or after the CRC-32 of the key. */
final class NginxPlacement implements Placement {

    private static final int POINTS_PER_WEIGHT = 160;
    private static final String UNIX = "unix:";
    private static final Pattern PORT = Pattern.compile(":([0-9]*)\\z");

    private final List<String> nodes;
    private final double[] weights;
    private final int pointCount;
    private final @Nullable Circle circle;

    /** Only the {@code placed} nodes get points. */
    NginxPlacement(List<String> nodes, double[] weights, int[] placed) {
        this.nodes = nodes;
        this.weights = weights;
        this.pointCount = Arrays.stream(placed)
                .map(node -> (int) pointsFor(weights[node]))
                .sum();
        long[] points = Points.sorted(pointCount, sink -> {
            for (int node : placed) {
                generate(node, nodes.get(node), weights[node], sink);
            }
        });
        this.circle = pointCount == 0 ? null : new Circle(points);
    }

    /** Each point is the CRC-32 of the address and the previous point, which is 0 at first. */
    private static void generate(int node, String server, double weight, LongConsumer sink) {
        byte[] address = hostAndPort(server).getBytes(UTF_8);
        ByteBuffer input = ByteBuffer.allocate(address.length + Integer.BYTES)
                .order(ByteOrder.LITTLE_ENDIAN)
                .put(address);
        for (int left = (int) pointsFor(weight); left > 0; left--) {
            long crc = crc32(input.array());
            sink.accept(Points.of(crc << 32, node));
            input.putInt(address.length, (int) crc);
        }
    }

    /** nginx has whole weights only. A fraction gets the nearest number of points, and at least one. */
    static double pointsFor(double weight) {
        return Math.max(1, Math.rint(weight * POINTS_PER_WEIGHT));
    }

    /** The host, a zero byte and the port's digits, if the server has any. */
    static String hostAndPort(String server) {
        if (server.regionMatches(true, 0, UNIX, 0, UNIX.length())) {
            return server.substring(UNIX.length()) + '\0';
        }
        Matcher port = PORT.matcher(server);
        return port.find() ? server.substring(0, port.start()) + '\0' + port.group(1) : server + '\0';
    }

    private static long crc32(byte[] bytes) {
        CRC32 crc = new CRC32();
        crc.update(bytes);
        return crc.getValue();
    }

    @Override
    public List<String> nodes() {
        return nodes;
    }

    @Override
    public int pointCount() {
        return pointCount;
    }

    @Override
    public long position(String key) {
        return crc32(key.getBytes(UTF_8)) << 32;
    }

    @Override
    public int owner(long position) {
        return owner(position, node -> 1);
    }

    @Override
    public int owner(long position, IntToDoubleFunction factor) {
        if (circle == null) {
            return -1;
        }
        long place = Points.place(position);
        int slot = circle.next(place);
        for (int walked = 1; walked <= circle.lap(); walked++, slot = circle.after(slot)) {
            int node = Points.node(circle.gap(place, slot));
            if (factor.applyAsDouble(node) > 0) {
                return node;
            }
            // Asking each node once is cheaper than a whole lap that finds nothing.
            if (walked == nodes.size() && allSkipped(factor)) {
                break;
            }
        }
        return -1;
    }

    @Override
    public Placement only(int[] kept) {
        return new NginxPlacement(nodes, weights, kept);
    }

    private boolean allSkipped(IntToDoubleFunction factor) {
        return IntStream.range(0, nodes.size()).noneMatch(node -> factor.applyAsDouble(node) > 0);
    }
}
