spring.cloud.gateway.server.webflux.routes:
  - id: counter
    uri: lb://counter
    predicates: [ "Path=/counter" ]
    filters:
      - Ring=header:X-User-Id
      # A refused connection fails over without this. Retry also covers a request that a dying backend had accepted.
      - Retry=2

# The demo's controls have no login, so it listens on loopback only.
server.address: 127.0.0.1

management.endpoints.web.exposure.include: health, prometheus, ring
spring.webflux.problemdetails.enabled: true

spring.main.banner-mode: "off"
logging.level:
  root: warn
  dev.gatewaylb.ring: info
  # It warns about annotations in Spring's own classes.
  org.hibernate.validator: error
