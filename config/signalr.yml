# ASP.NET Core SignalR, with any transport. A connection reaches the instance that negotiated it.
spring.cloud:
  gateway.server.webflux.routes:
    - id: hub
      uri: lb://hub
      predicates: [ "Path=/hub/**" ]
      filters:
        - name: Ring
          args: { learn: "query:id", issued-in: "body:/connectionToken" }
  discovery.client.simple.instances.hub:
    - uri: http://127.0.0.1:9001
    - uri: http://127.0.0.1:9002

# With it the gateways share their pins. The same on all of them. Make one with: openssl rand -base64 32
gateway.ring.secrets: ${RING_SECRETS}
