# Model Context Protocol of revision 2026-07-28, which has no sessions. For earlier revisions, see mcp.yml.
# Calls about a task reach the instance that runs it. All other calls are spread.
spring.cloud:
  gateway.server.webflux.routes:
    - id: tools
      uri: lb://tools
      predicates: [ "Path=/mcp" ]
      filters:
        - name: Ring
          args: { learn: "header:Mcp-Name", issued-in: "body:/result/taskId", ttl: 2h } # As long as a task may go unpolled.
  discovery.client.simple.instances.tools:
    - uri: http://127.0.0.1:9001
    - uri: http://127.0.0.1:9002

# With it the gateways share their pins. The same on all of them. Make one with: openssl rand -base64 32
gateway.ring.secrets: ${RING_SECRETS}
