package dev.gatewaylb.jdbc;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.gatewaylb.ring.pin.Digest;
import dev.gatewaylb.ring.pin.Pin;
import dev.gatewaylb.ring.pin.PinStore;
import dev.gatewaylb.ring.pin.PinStoreFactory;
import java.time.Duration;
import java.util.HexFormat;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;
import org.springframework.dao.DuplicateKeyException;
import org.springframework.jdbc.core.simple.JdbcClient;

/**
 * Pins in a table of the application's database. It may block, because the gateway calls it on threads of its own. The
 * gateway also supplies the timeouts, the local copies and the fallback.
 */
public final class JdbcPinStore implements PinStore {

    /** One table serves all groups. */
    public static final String SCHEMA = """
            create table ring_pins (
                id char(32) primary key, instance varchar(255) not null,
                created bigint not null, used bigint not null, expires bigint not null)""";

    private static final long SWEEP_MILLIS = 60_000;

    private final JdbcClient database;
    private final String scope;
    private final long ttl;
    private final AtomicLong sweptAt = new AtomicLong();

    private JdbcPinStore(JdbcClient database, String scope, Duration ttl) {
        this.database = database;
        this.scope = scope;
        this.ttl = ttl.toMillis();
    }

    /** The bean to name in {@code sticky: bean:NAME}. */
    public static PinStoreFactory factory(JdbcClient database) {
        return (service, group, ttl) -> new JdbcPinStore(database, service + '/' + group, ttl);
    }

    @Override
    public @Nullable Pin cached(Digest key) {
        return null;
    }

    @Override
    public CompletableFuture<Optional<Pin>> find(Digest key, Duration timeout) {
        return completedFuture(read(key));
    }

    @Override
    public void renew(Digest key, Pin pin) {
        statement(
                        "update ring_pins set used = :now, expires = :expires where id = :id and instance = :to and expires > :now",
                        key,
                        pin.instance(),
                        System.currentTimeMillis())
                .update();
    }

    @Override
    public CompletableFuture<Result> claim(Digest key, String instance, Duration timeout) {
        return completedFuture(write(key, "", instance));
    }

    @Override
    public CompletableFuture<Result> move(Digest key, String from, String to, Duration timeout) {
        return completedFuture(write(key, from, to));
    }

    @Override
    public CompletableFuture<Pin> put(Digest key, String instance, Duration timeout) {
        return completedFuture(write(key, null, instance).pin());
    }

    @Override
    public CompletableFuture<Void> remove(Digest key, Duration timeout) {
        database.sql("delete from ring_pins where id = ?").param(id(key)).update();
        return completedFuture(null);
    }

    /** Each statement is atomic. A null {@code from} replaces any pin. */
    private Result write(Digest key, @Nullable String from, String to) {
        while (true) {
            long now = System.currentTimeMillis();
            sweep(now);
            String update =
                    "update ring_pins set instance = :to, created = :now, used = :now, expires = :expires where id = :id"
                            + (from == null ? "" : " and (instance = :from or expires <= :now)");
            if (statement(update, key, to, now).param("from", from).update() == 1 || insert(key, to, now)) {
                return new Result(new Pin(to, now, now), true);
            }
            Optional<Pin> other =
                    read(key).filter(pin -> from != null && !pin.instance().equals(from));
            if (other.isPresent()) {
                return new Result(other.get(), false);
            }
        }
    }

    private boolean insert(Digest key, String instance, long now) {
        try {
            return statement("insert into ring_pins values (:id, :to, :now, :now, :expires)", key, instance, now)
                            .update()
                    == 1;
        } catch (DuplicateKeyException anotherWasFirst) {
            return false;
        }
    }

    private Optional<Pin> read(Digest key) {
        return database.sql("select instance, created, used from ring_pins where id = ? and expires > ?")
                .params(id(key), System.currentTimeMillis())
                .query((row, number) -> new Pin(row.getString(1), row.getLong(2), row.getLong(3)))
                .optional();
    }

    private void sweep(long now) {
        long last = sweptAt.get();
        if (now - last > SWEEP_MILLIS && sweptAt.compareAndSet(last, now)) {
            database.sql("delete from ring_pins where expires <= ?").param(now).update();
        }
    }

    private JdbcClient.StatementSpec statement(String sql, Digest key, String instance, long now) {
        return database.sql(sql).params(Map.of("id", id(key), "to", instance, "now", now, "expires", now + ttl));
    }

    private String id(Digest key) {
        Digest scoped = Digest.of(scope + '/' + key.high() + '/' + key.low());
        return HexFormat.of().toHexDigits(scoped.high()) + HexFormat.of().toHexDigits(scoped.low());
    }
}
