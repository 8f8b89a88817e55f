# Deploys and crashes without lost sessions. See docs/deploying.md.
spring.cloud.gateway.server.webflux:
  httpclient:
    connect-timeout: 1000 # Milliseconds. How long a host that has vanished delays a failover.
    response-timeout: 30s # Without one, an instance that hangs is never ejected.
  routes:
    - id: cart
      uri: lb://cart
      predicates: [ "Path=/cart/**" ]
      filters:
        - Ring=header:X-User-Id
        - Retry=2 # Also repeats the GETs that an instance took down with it.

gateway.ring.services.cart:
  warm-up: 60s # A new instance's share of new sessions rises over a minute.
  linger: 5m # One that has left the registry serves its sessions for as long as it answers, up to this.

spring.cloud.discovery.client.simple.instances.cart:
  - uri: http://127.0.0.1:9001
    metadata: { ring-id: cart-0, ring-draining: true } # Keeps its sessions and takes no new ones.
  - uri: http://127.0.0.1:9002
    metadata: { ring-id: cart-1 } # A name that outlives the address.
  - uri: http://127.0.0.1:9003
    metadata: { ring-id: cart-2, weight: 2 }
