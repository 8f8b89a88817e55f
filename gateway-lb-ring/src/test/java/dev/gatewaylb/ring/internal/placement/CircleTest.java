package dev.gatewaylb.ring.internal.placement;

import static dev.gatewaylb.ring.internal.placement.PlacementContract.forSeeds;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.Arrays;
import java.util.Random;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class CircleTest {

    @ParameterizedTest
    @ValueSource(ints = {0, 1, 2, 8191, 8192, 50_000})
    void pointsComeOutSorted(int count) {
        long[] points = new Random(count).longs(count).map(Points::place).toArray();

        long[] sorted = Points.sorted(count, sink -> Arrays.stream(points).forEach(sink));

        assertThat(Arrays.mismatch(sorted, Arrays.stream(points).sorted().toArray()))
                .isEqualTo(-1);
    }

    @Test
    void aWalkMeetsEveryPointInOrderWhereverThePointsCrowd() {
        forSeeds(random -> {
            long[] points = crowded(random);
            Circle circle = new Circle(points);
            LongStream onAndPastPoints =
                    Arrays.stream(points).flatMap(p -> LongStream.of(p << 2, (p << 2) + (1 << 26)));

            LongStream.concat(onAndPastPoints, LongStream.of(0, -1, random.nextLong()))
                    .map(Points::place)
                    .forEach(place -> {
                        long[] expected = Arrays.stream(points)
                                .map(point -> Math.floorMod(point - place, Points.LAP))
                                .sorted()
                                .toArray();
                        assertThat(walk(circle, place)).isEqualTo(expected);
                        assertThat(circle.nextGap(place)).isEqualTo(expected[0]);
                    });
        });
    }

    @Test
    void renumberingKeepsEachWantedPointOnce() {
        long[] points = {Points.of(0, 0), Points.of(0, 1), Points.of(1L << 62, 2), Points.of(-1, 0)};

        assertThat(new Circle(points).renumbered(new int[] {3, -1, 5}))
                .containsExactly(Points.of(0, 3), Points.of(1L << 62, 5), Points.of(-1, 3));
    }

    /** Anywhere, or all in one corner at either end of the circle, where some share a place. */
    private static long[] crowded(Random random) {
        int shift = new int[] {0, 4, 36}[random.nextInt(3)];
        long end = random.nextBoolean() ? 0 : -1;
        return LongStream.range(0, random.nextInt(1, 20))
                .map(node -> Points.of(end ^ (random.nextLong() >>> shift), (int) node))
                .sorted()
                .toArray();
    }

    private static long[] walk(Circle circle, long place) {
        LongStream.Builder gaps = LongStream.builder();
        for (int slot = circle.next(place), left = circle.lap(); left > 0; left--, slot = circle.after(slot)) {
            gaps.add(circle.gap(place, slot));
        }
        return gaps.build().distinct().toArray();
    }
}
