package dev.gatewaylb.ring.internal.actuate;

import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.Meter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.TimeGauge;
import io.micrometer.core.instrument.Timer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.DoubleSupplier;
import java.util.function.LongSupplier;

/** The meters of one subject, which are removed together. Micrometer holds this object weakly: keep it. */
final class Meters {

    private static final String PREFIX = "gateway.ring.";

    private final MeterRegistry registry;
    private final List<Meter> meters = new ArrayList<>();

    Meters(MeterRegistry registry) {
        this.registry = registry;
    }

    void counter(String name, String description, Tags tags, LongSupplier count) {
        meters.add(FunctionCounter.builder(PREFIX + name, this, self -> (double) count.getAsLong())
                .description(description)
                .tags(tags)
                .register(registry));
    }

    void gauge(String name, String description, Tags tags, DoubleSupplier value) {
        meters.add(Gauge.builder(PREFIX + name, this, self -> value.getAsDouble())
                .description(description)
                .tags(tags)
                .register(registry));
    }

    void age(String name, String description, Tags tags, LongSupplier millis) {
        meters.add(TimeGauge.builder(PREFIX + name, this, TimeUnit.MILLISECONDS, self -> (double) millis.getAsLong())
                .description(description)
                .tags(tags)
                .register(registry));
    }

    Timer timer(String name, String description, Tags tags) {
        Timer timer =
                Timer.builder(PREFIX + name).description(description).tags(tags).register(registry);
        meters.add(timer);
        return timer;
    }

    void remove() {
        meters.forEach(registry::remove);
    }
}
