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
public final class TraceTags implements ObservationFilter {

    @Override
    public Observation.Context map(Observation.Context context) {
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

    /** Both contexts are in spring-web, so either stack can test for the other's. */
    private static @Nullable Object requestOf(Observation.Context context) {
        if (context
                instanceof
                org.springframework.http.server.reactive.observation.ServerRequestObservationContext reactive) {
            return reactive.getAttributes().get(RingRequest.ATTRIBUTE);
        }
        return context instanceof ServerRequestObservationContext servlet && servlet.getCarrier() != null
                ? servlet.getCarrier().getAttribute(RingRequest.ATTRIBUTE)
                : null;
    }
}
