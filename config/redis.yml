# Pins that all gateways share, for clients that keep no cookies. See docs/gateways.md.
# The application needs spring-boot-starter-data-redis-reactive.
spring:
  data.redis:
    host: ${REDIS_HOST:127.0.0.1}
    port: ${REDIS_PORT:6379}
  cloud:
    gateway.server.webflux.routes:
      - id: cart # The id names the pins in Redis: keep it the same on every gateway.
        uri: lb://cart
        predicates: [ "Path=/cart/**" ]
        filters:
          - name: Ring
            args: { key: "header:X-User-Id", sticky: redis, ttl: 2h }
    discovery.client.simple.instances.cart:
      - uri: http://127.0.0.1:9001
      - uri: http://127.0.0.1:9002

# The defaults.
gateway.ring.redis:
  timeout: 250ms # The longest that a request waits for Redis.
  key-prefix: "ring:"
  max-pins: 1000000 # For each group, over all gateways.
