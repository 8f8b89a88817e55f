# Deploys and crashes without lost sessions. See docs/deploying.md.
spring.cloud.gateway.server.webflux.routes:
  - id: cart
    uri: lb://cart
    predicates: [ "Path=/cart/**" ]
    filters:
      - Ring=header:X-User-Id
      - Retry=2 # Repeats the GETs that an instance took down with it.

gateway.ring.services.cart:
  warm-up: 60s # A new instance's share of new sessions rises over a minute.
  linger: 5m # One that has left the registry serves its sessions for as long as it answers, up to this.
  ejection.grace: 15s # One that stops answering keeps its sessions this long. Set it above your longest pause.

spring.cloud.discovery.client.simple.instances.cart:
  - uri: http://127.0.0.1:9001
    metadata: { ring-id: cart-0, ring-draining: true } # Keeps its sessions and takes no new ones.
  - uri: http://127.0.0.1:9002
    metadata: { ring-id: cart-1 } # A name that outlives the address.
  - uri: http://127.0.0.1:9003
    metadata: { ring-id: cart-2, weight: 2 }
