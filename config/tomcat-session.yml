# Servlet applications that keep an HttpSession in memory. The backends need no change, and no jvmRoute.
spring.cloud:
  gateway.server.webflux.routes:
    - id: shop
      uri: lb://shop
      predicates: [ "Path=/shop/**" ]
      filters:
        - name: Ring
          args:
            # Pins each session id that a backend issues. It follows the new id of a login,
            # and forgets an id whose cookie is deleted. A request without a session goes to any instance.
            learn: cookie:JSESSIONID
            # Longer than the backends' session timeout, which is 30 minutes by default.
            ttl: 35m
            # These pins belong to one gateway process. With several gateways, use redis.
            sticky: memory
  discovery.client.simple.instances.shop:
    - uri: http://127.0.0.1:9001
    - uri: http://127.0.0.1:9002
      # Uncomment and refresh before you stop an instance: it keeps its sessions, and gets no new ones.
      # metadata: { ring-draining: true }
