package dev.gatewaylb.ring.internal.affinity;

import dev.gatewaylb.ring.internal.Printable;
import dev.gatewaylb.ring.internal.store.Link;
import dev.gatewaylb.ring.internal.store.Replica;
import dev.gatewaylb.ring.internal.store.UserStoreLink;
import dev.gatewaylb.ring.pin.PinStoreFactory;
import java.time.Duration;
import org.springframework.beans.BeansException;

/** {@code sticky: bean:NAME}: pins in the store that the application's {@link PinStoreFactory} makes. */
final class BeanAffinity extends StoreAffinity {

    private final PinStoreFactory factory;

    private BeanAffinity(Context route, PinStoreFactory factory, Duration timeout) {
        super(route, Holder.SHARED_STORE, timeout);
        this.factory = factory;
    }

    static BeanAffinity of(Context route, String bean) {
        String setting = "sticky is 'bean:" + Printable.of(bean) + "'";
        PinStoreFactory factory;
        try {
            factory = route.stores().beans().getBean(bean, PinStoreFactory.class);
        } catch (BeansException e) {
            throw new IllegalArgumentException(
                    setting + ", which must name a bean of type " + PinStoreFactory.class.getName() + ": "
                            + Printable.of(e.getMessage()),
                    e);
        }
        Duration timeout = factory.timeout();
        if (timeout == null
                || timeout.compareTo(Duration.ofMillis(1)) < 0
                || timeout.compareTo(Duration.ofMinutes(1)) > 0) {
            throw new IllegalArgumentException(
                    setting + ", whose timeout() is " + timeout + ", but must be from 1ms to 1m");
        }
        return new BeanAffinity(route, factory, timeout);
    }

    @Override
    Link link(String group, Replica replica) {
        return new UserStoreLink(factory, route.service(), group, replica);
    }
}
