# Model Context Protocol servers over the HTTP+SSE transport of revision 2024-11-05. For Streamable HTTP, see mcp.yml.
# A client opens a stream at /sse. The first event tells it where to post, such as /message?sessionId=ID.
# Those posts may come through any gateway, and must reach the instance that holds the stream.
# The session ends with its stream, so restarting a gateway ends the sessions whose streams it carries.
# These are the Java SDK's names. For the Python SDK, write Path=/sse,/messages/ and learn: query:session_id.
spring.cloud:
  gateway.server.webflux.routes:
    - id: tools # Seals are made for this id: keep it the same on every gateway.
      uri: lb://tools
      # One route for both: the stream, and the path that your servers name in its first event.
      predicates: [ "Path=/sse,/message" ]
      filters:
        - name: Ring
          args:
            # The gateway finds sessionId=ID in the first event, and later in the query of each post.
            learn: query:sessionId
            # It adds a seal, which names the instance, to the id in that event, and takes it off each post.
            sticky: sealed-id
  discovery.client.simple.instances.tools:
    - uri: http://127.0.0.1:9001
    - uri: http://127.0.0.1:9002
      # Uncomment and refresh before you stop an instance: it keeps its sessions, and gets no new ones.
      # metadata: { ring-draining: true }

# The same on every gateway. Make one with: openssl rand -base64 32
gateway.ring.secrets: ${RING_SECRETS}
