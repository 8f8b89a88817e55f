package dev.gatewaylb.ring.internal.actuate;

import dev.gatewaylb.ring.internal.cluster.Decision;
import dev.gatewaylb.ring.internal.cluster.Member;
import dev.gatewaylb.ring.internal.request.RingRequest;
import io.micrometer.common.KeyValue;
import io.micrometer.observation.Observation;
import io.micrometer.observation.ObservationFilter;
import org.jspecify.annotations.Nullable;
import org.springframework.http.server.observation.ServerRequestObservationContext;

/** Puts the instance and the reason on the span of the request. They are of high cardinality, so no meter gets them. */
public abstract class TraceTags implements ObservationFilter {

    private TraceTags() {}

    abstract @Nullable Object requestOf(Observation.Context context);

    @Override
    public final Observation.Context map(Observation.Context context) {
        Decision decision = requestOf(context) instanceof RingRequest request ? request.decision() : null;
        if (decision != null) {
            context.addHighCardinalityKeyValue(
                    KeyValue.of("gateway.ring.reason", decision.reason().label()));
            Member member = decision.member();
            if (member != null) {
                context.addHighCardinalityKeyValue(KeyValue.of("gateway.ring.instance", member.id()));
            }
        }
        return context;
    }

    /** For WebFlux. */
    public static final class Reactive extends TraceTags {
        public Reactive() {}

        @Override
        @Nullable
        Object requestOf(Observation.Context context) {
            return context
                            instanceof
                            org.springframework.http.server.reactive.observation.ServerRequestObservationContext server
                    ? server.getAttributes().get(RingRequest.ATTRIBUTE)
                    : null;
        }
    }

    /** For a servlet application. */
    public static final class Servlet extends TraceTags {
        public Servlet() {}

        @Override
        @Nullable
        Object requestOf(Observation.Context context) {
            return context instanceof ServerRequestObservationContext server && server.getCarrier() != null
                    ? server.getCarrier().getAttribute(RingRequest.ATTRIBUTE)
                    : null;
        }
    }
}
