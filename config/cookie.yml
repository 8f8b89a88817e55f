# Browsers carry their own pin, so sessions survive any number of gateways and their restarts, with no server.
spring.cloud.gateway.server.webflux.routes:
  - id: shop # The id names the cookie: keep it the same on every gateway.
    uri: lb://shop
    predicates: [ "Path=/shop/**" ]
    filters:
      - name: Ring
        args: { sticky: cookie, ttl: 1h }

gateway.ring:
  # Make one with: openssl rand -base64 32
  # Of several, separated by commas, the first seals and all open.
  secrets: ${RING_SECRETS}

# Stands in for a registry. Any Spring Cloud discovery client works in its place.
spring.cloud.discovery.client.simple.instances.shop:
  - uri: http://127.0.0.1:9001
  - uri: http://127.0.0.1:9002
