package dev.gatewaylb.ring.internal.store.redis;

import dev.gatewaylb.ring.internal.store.PinTable;
import dev.gatewaylb.ring.internal.store.redis.CachedPin.State;
import dev.gatewaylb.ring.internal.store.redis.RemotePins.Reply;
import dev.gatewaylb.ring.pin.Digest;
import dev.gatewaylb.ring.pin.Pin;
import dev.gatewaylb.ring.pin.PinStore.Result;
import java.time.InstantSource;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** How the pins that a gateway holds change: by Redis's replies, by its log, and by writes while it does not answer. */
final class NearCache {

    private final PinTable<CachedPin> table;
    private final ChangeFeed feed;
    private final InstantSource clock;

    NearCache(PinTable<CachedPin> table, ChangeFeed feed, InstantSource clock) {
        this.table = table;
        this.feed = feed;
        this.clock = clock;
    }

    /** Takes Redis's answer to a call that was made while {@code basis} was held. */
    void confirm(Digest id, @Nullable CachedPin basis, Reply reply) {
        Pin record = reply.record();
        table.update(id, held -> {
            boolean overtaken = held != null
                    && !held.isSameAs(basis)
                    && (held.state == State.LOCAL
                            || record == null
                            || held.pin().created() > record.created());
            return overtaken ? held : adopt(held, basis, reply.pin(), feed.eraAt(id, reply.head()));
        });
    }

    /** Takes a change from the log. */
    void changed(Digest id, Pin record) {
        table.update(id, held -> {
            if (held == null || held.state == State.LOCAL || held.isAt(record.instance())) {
                return held;
            }
            if (record.created() <= held.pin().created()) {
                return held.doubted();
            }
            return record.instance().equals(Layout.REMOVED) ? null : adopt(held, held, record, held.era);
        });
    }

    private @Nullable CachedPin adopt(
            @Nullable CachedPin held, @Nullable CachedPin basis, @Nullable Pin pin, @Nullable Object era) {
        if (pin == null) {
            return null;
        }
        boolean returned = pin.lastUsed() > pin.created() || (held != null && held.returned());
        CachedPin saved = CachedPin.saved(onOurClock(pin), returned, era);
        boolean usedMeanwhile = held != null && held != basis && held.state != State.SAVED && held.returned();
        return held != null && usedMeanwhile ? saved.usedAt(held.pin().lastUsed()) : saved;
    }

    /** Redis decides that the pin lives. Another gateway's clock must neither expire it here nor put off its renewal. */
    Pin onOurClock(Pin pin) {
        long now = clock.millis();
        if (pin.lastUsed() > now) {
            return new Pin(pin.instance(), pin.created(), now);
        }
        long expiry = table.lifetime().expiry(pin);
        // A moment of life is enough for the request at hand to renew it.
        long moment = Math.min(1_000, (expiry - pin.lastUsed()) / 2);
        return expiry > now ? pin : pin.usedAt(pin.lastUsed() + now - expiry + moment);
    }

    /** Claims the key here alone, or moves its pin if that is to {@code from}. */
    Result writeLocally(Digest id, @Nullable String from, String to) {
        boolean[] written = {false};
        CachedPin result = Objects.requireNonNull(table.update(id, held -> {
            written[0] = held == null || held.isRemoval() || held.isAt(from);
            return written[0] ? successor(held, to, held == null ? CachedPin.NOTHING : held.outranksWhenMoved()) : held;
        }));
        return new Result(result.pin(), written[0]);
    }

    /** Keeps a write that replaces any earlier pin, unless a later one has come first. */
    void putLocally(Digest id, CachedPin write) {
        table.update(
                id,
                held -> held != null
                                && held.state != State.LOCAL
                                && held.pin().created() > write.pin().created()
                        ? held
                        : write);
    }

    /** A new pin that is later than the held one, whatever the clock says. */
    CachedPin successor(@Nullable CachedPin held, String instance, long outranks) {
        long created = Math.max(clock.millis(), held == null ? 0 : held.pin().created() + 1);
        return CachedPin.local(new Pin(instance, created, created), held != null && held.returned(), outranks);
    }
}
