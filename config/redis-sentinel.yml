# Shared pins in a Redis that Sentinel fails over. See docs/gateways.md.
spring:
  data.redis:
    sentinel:
      master: pins
      nodes: ${REDIS_NODES:127.0.0.1:26379,127.0.0.1:26380,127.0.0.1:26381}
    timeout: 2s # How long connecting waits for a frozen node. Requests wait only gateway.ring.redis.timeout.
  cloud:
    gateway.server.webflux.routes:
      - id: cart
        uri: lb://cart
        predicates: [ "Path=/cart/**" ]
        filters:
          - name: Ring
            args: { key: "header:X-User-Id", sticky: redis }
    discovery.client.simple.instances.cart:
      - uri: http://127.0.0.1:9001
      - uri: http://127.0.0.1:9002
