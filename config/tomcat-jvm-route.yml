# Tomcats that each have a jvmRoute, as in <Engine name="Catalina" jvmRoute="node1">.
# Such a Tomcat ends its session ids with that name: 9F2C41D7.node1. The gateway reads the name, and needs no store
# and no secret. Sessions that began behind httpd, nginx or HAProxy carry on when the gateway takes over.
spring.cloud:
  gateway.server.webflux.routes:
    - id: shop
      uri: lb://shop
      predicates: [ "Path=/shop/**" ]
      filters:
        - name: Ring
          args:
            # Clients without cookies send the id in the path, as in /shop/cart;jsessionid=ID. That works too.
            learn: cookie:JSESSIONID
            sticky: id-suffix
            # A draining instance is "safe to stop" once its sessions have been idle for this long.
            # Make it longer than the backends' session timeout, which is 30 minutes by default.
            ttl: 35m
  # Each instance's ring-id must be its jvmRoute.
  discovery.client.simple.instances.shop:
    - uri: http://127.0.0.1:9001
      metadata: { ring-id: node1 }
    - uri: http://127.0.0.1:9002
      # Add "ring-draining: true" and refresh before you stop an instance: it keeps its sessions, and gets no new ones.
      metadata: { ring-id: node2 }
