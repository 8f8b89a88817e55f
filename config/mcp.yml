# Model Context Protocol servers over Streamable HTTP, up to revision 2025-11-25. Only the instance that began a session knows it.
# Sessions survive any number of gateways and their restarts, with no store.
# For revision 2026-07-28, see mcp-tasks.yml. For the older transport, see mcp-sse.yml.
spring.cloud:
  gateway.server.webflux.routes:
    - id: tools # Seals are made for this id: keep it the same on every gateway.
      uri: lb://tools
      predicates: [ "Path=/mcp" ]
      filters:
        - name: Ring
          args:
            # The header in which a server issues the id, in its answer to "initialize".
            learn: header:Mcp-Session-Id
            # The gateway adds a seal, which names the instance, to the id on its way to the client.
            # It takes the seal off on the way back, so the server sees only its own id.
            sticky: sealed-id
            # A draining instance is "safe to stop" once its clients have been idle, with no open stream, for this long.
            ttl: 2h
  discovery.client.simple.instances.tools:
    - uri: http://127.0.0.1:9001
    - uri: http://127.0.0.1:9002
      # Uncomment and refresh before you stop an instance: it keeps its sessions, and gets no new ones.
      # metadata: { ring-draining: true }

# The same on every gateway. Make one with: openssl rand -base64 32
gateway.ring.secrets: ${RING_SECRETS}
