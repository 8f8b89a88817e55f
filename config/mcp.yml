# Model Context Protocol servers over streamable HTTP. Only the instance that began a session knows it.
spring.cloud:
  gateway.server.webflux.routes:
    - id: tools
      uri: lb://tools
      predicates: [ "Path=/mcp" ]
      filters:
        - name: Ring
          args:
            # Pins the id in the answer to "initialize", and forgets it when the client ends the session.
            learn: header:Mcp-Session-Id
            # How long a client with no open stream may be idle.
            ttl: 2h
            # These pins belong to one gateway process. With several gateways, use redis.
            sticky: memory
  discovery.client.simple.instances.tools:
    - uri: http://127.0.0.1:9001
    - uri: http://127.0.0.1:9002
      # Uncomment and refresh before you stop an instance: it keeps its sessions, and gets no new ones.
      # metadata: { ring-draining: true }
