# Shared pins in a Redis Cluster. See docs/gateways.md.
spring:
  data.redis:
    cluster.nodes: ${REDIS_NODES:127.0.0.1:7000,127.0.0.1:7001,127.0.0.1:7002}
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
