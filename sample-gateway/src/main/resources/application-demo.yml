spring.cloud.gateway.server.webflux.routes:
  - id: counter
    uri: lb://counter
    predicates: [ "Path=/counter" ]
    filters:
      - Ring=header:X-User-Id
      # A refused connection fails over without this. Retry also covers a request that a dying backend had accepted.
      - Retry=2

  # The page at /demo sends the same shoppers down these two routes, and counts the sessions that break.
  - id: shop-auto
    uri: lb://counter
    predicates: [ "Path=/shop/auto" ]
    filters:
      # A short ttl, so that a visitor can watch a drain come to its end.
      - { name: Ring, args: { key: "header:X-Shopper-Auto", ttl: 30s } }
      - Retry=2
  - id: shop-none
    uri: lb://counter
    predicates: [ "Path=/shop/none" ]
    filters:
      - { name: Ring, args: { key: "header:X-Shopper-None", sticky: none } }
      - Retry=2

# The demo makes up the secret and the ports, and runs a second gateway with the second port.
gateway.ring.secrets: ${demo.secret}
gateway.ring.peers:
  port: ${demo.first-port}
  addresses: 127.0.0.1:${demo.first-port}, 127.0.0.1:${demo.second-port}

# Once v2 has an instance, the user tess goes there. Running the canary gives it a share of 25 too.
gateway.ring.services.counter.split:
  shares: { v1: 75, v2: 0 }
  match: { v2: "header:X-User-Id=tess" }

# The demo's controls have no login, so it listens on loopback only.
server.address: 127.0.0.1

management.endpoints.web.exposure.include: health, prometheus, ring
management.endpoint.ring.access: unrestricted
spring.webflux.problemdetails.enabled: true

spring.main.banner-mode: "off"
logging.level:
  root: warn
  dev.gatewaylb.ring: info
  # It warns about annotations in Spring's own classes.
  org.hibernate.validator: error
