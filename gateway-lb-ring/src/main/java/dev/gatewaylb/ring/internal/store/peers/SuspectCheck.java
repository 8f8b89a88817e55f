package dev.gatewaylb.ring.internal.store.peers;

import org.jgroups.Message;
import org.jgroups.conf.ClassConfigurator;
import org.jgroups.protocols.VERIFY_SUSPECT2;
import org.jgroups.util.MessageBatch;
import org.jspecify.annotations.Nullable;

/**
 * Takes any message from a suspected peer as proof that it is alive. JGroups asks the peer only once, and the broken
 * connection that raised the suspicion can swallow that question or its answer.
 */
final class SuspectCheck extends VERIFY_SUSPECT2 {

    SuspectCheck() {
        id = ClassConfigurator.getProtocolId(VERIFY_SUSPECT2.class);
    }

    @Override
    public @Nullable Object up(Message message) {
        unsuspect(message.getSrc());
        return super.up(message);
    }

    @Override
    public void up(MessageBatch batch) {
        unsuspect(batch.sender());
        super.up(batch);
    }
}
