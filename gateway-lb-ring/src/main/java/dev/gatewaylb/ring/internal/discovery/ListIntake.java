package dev.gatewaylb.ring.internal.discovery;

import dev.gatewaylb.ring.internal.Printable;
import dev.gatewaylb.ring.internal.cluster.Instance;
import dev.gatewaylb.ring.internal.cluster.Member;
import dev.gatewaylb.ring.internal.cluster.Service;
import java.util.Collection;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;

/** Gives a service those of the registry's answers that are to be believed, and counts them. One thread calls it. */
final class ListIntake {

    private static final Log LOG = LogFactory.getLog(ListIntake.class);

    private final Service service;
    private volatile RegistryStatus status = RegistryStatus.UNREAD;
    private @Nullable Long emptySince;
    private long errors;
    private long builtAt;
    private long rebuilds;
    private long refusedLists;
    private boolean refusing;

    ListIntake(Service service) {
        this.service = service;
    }

    RegistryStatus status() {
        return status;
    }

    /** {@code down} are the identities that the registry calls unhealthy. They leave the list without a linger. */
    void answered(Collection<? extends Instance> instances, Collection<String> down, long answeredAt) {
        long now = service.now();
        boolean emptied = instances.isEmpty() && !service.members().listed().isEmpty();
        long since = emptySince == null ? now : emptySince;
        emptySince = emptied && now - since < service.settings().emptyGrace().toMillis() ? (Long) since : null;
        if (emptySince == null) {
            update(instances, answeredAt);
            for (String id : down) {
                Member member = service.members().find(id, now);
                if (member != null) {
                    member.vacate();
                }
            }
        }
        publish(answeredAt, false);
    }

    private void update(Collection<? extends Instance> instances, long answeredAt) {
        try {
            if (service.update(instances, answeredAt)) {
                builtAt = service.now();
                rebuilds++;
            }
            refusing = false;
        } catch (IllegalArgumentException e) {
            if (!refusing) {
                LOG.error("Service " + Printable.of(service.id()) + " keeps its last ring; a list of "
                        + instances.size() + " instances is refused: " + Printable.of(e.getMessage()));
            }
            refusing = true;
            refusedLists++;
        }
    }

    /** A failure is not an empty service: the ring stays. */
    void failed() {
        errors++;
        emptySince = null;
        publish(status.lastAnswer(), true);
    }

    private void publish(long lastAnswer, boolean failing) {
        status = new RegistryStatus(lastAnswer, errors, failing, emptySince != null, builtAt, rebuilds, refusedLists);
    }
}
