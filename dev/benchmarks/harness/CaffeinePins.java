import com.github.benmanes.caffeine.cache.Caffeine;
import dev.gatewaylb.ring.pin.Digest;
import dev.gatewaylb.ring.pin.Pin;
import dev.gatewaylb.ring.pin.PinStore;
import dev.gatewaylb.ring.pin.PinStoreFactory;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentMap;
import java.util.function.Predicate;

/** A user's store for {@code sticky: bean:caffeinePins}, which keeps its pins in one gateway. */
public final class CaffeinePins implements PinStoreFactory {

    @Override
    public PinStore open(String service, String group, Duration ttl) {
        return new Store(
                Caffeine.newBuilder().expireAfterWrite(ttl).<Digest, Pin>build().asMap());
    }

    private record Store(ConcurrentMap<Digest, Pin> pins) implements PinStore {

        @Override
        public Pin cached(Digest key) {
            return null;
        }

        @Override
        public CompletableFuture<Optional<Pin>> find(Digest key, Duration timeout) {
            return CompletableFuture.completedFuture(Optional.ofNullable(pins.get(key)));
        }

        @Override
        public void renew(Digest key, Pin pin) {
            pins.computeIfPresent(key, (same, old) -> old.usedAt(System.currentTimeMillis()));
        }

        @Override
        public CompletableFuture<Result> claim(Digest key, String instance, Duration timeout) {
            return write(key, instance, old -> false);
        }

        @Override
        public CompletableFuture<Result> move(Digest key, String from, String to, Duration timeout) {
            return write(key, to, old -> old.instance().equals(from));
        }

        @Override
        public CompletableFuture<Pin> put(Digest key, String instance, Duration timeout) {
            return write(key, instance, old -> true).thenApply(Result::pin);
        }

        @Override
        public CompletableFuture<Void> remove(Digest key, Duration timeout) {
            pins.remove(key);
            return CompletableFuture.completedFuture(null);
        }

        private CompletableFuture<Result> write(Digest key, String instance, Predicate<Pin> replaces) {
            long now = System.currentTimeMillis();
            Pin fresh = new Pin(instance, now, now);
            Pin kept = pins.merge(key, fresh, (old, ignored) -> replaces.test(old) ? fresh : old);
            return CompletableFuture.completedFuture(new Result(kept, kept == fresh));
        }
    }
}
