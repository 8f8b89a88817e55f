# SockJS. Where WebSockets are blocked, one session is many HTTP requests, and all must reach the same instance.
gateway.ring.secrets: ${RING_SECRETS:} # So that all gateways share the pins.
spring.cloud:
  gateway.server.webflux.routes:
    - id: chat-session
      uri: lb://chat
      # The client makes up the session's id and puts it in every URL, also in that of a WebSocket.
      predicates: [ "Path=/chat/{server}/{session}/{transport}" ]
      filters:
        - name: Ring
          args:
            key: path:session
            # An open stream keeps its pin alive, so this need only cover the gap between two requests.
            ttl: 5m
    # /chat/info and the iframe page belong to no session.
    - id: chat-info
      uri: lb://chat
      predicates: [ "Path=/chat/**" ]
  discovery.client.simple.instances.chat:
    - uri: http://127.0.0.1:9001
    - uri: http://127.0.0.1:9002
      # Uncomment and refresh before you stop an instance: it keeps its sessions, and gets no new ones.
      # metadata: { ring-draining: true }
