package dev.gatewaylb.ring.hash;

import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Random;

class RingPlacementTest extends PlacementContract {

    @Override
    Placement place(Map<String, Double> weights) {
        return Placements.ring(weights, 64);
    }

    @Override
    Map<String, Double> fleet(Random random) {
        int kind = random.nextInt(5);
        Map<String, Double> weights = new LinkedHashMap<>();
        for (int left = random.nextInt(1, 30); left > 0; left--) {
            weights.put(
                    randomName(random),
                    switch (kind) {
                        case 0 -> 1.0;
                        case 1 -> (double) random.nextInt(1, 20);
                        case 2 -> Math.pow(10, random.nextDouble(-3, 3));
                        case 3 -> left == 1 ? 1e6 : 1.0;
                        default -> Math.pow(10, random.nextDouble(-320, 300));
                    });
        }
        return weights;
    }
}
