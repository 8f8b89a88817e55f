# Socket.IO. A session begins as many HTTP requests ("polling"), and then usually upgrades to a WebSocket.
# All of them must reach the same instance, through any gateway. Clients need no cookies, and servers no change.
# Socket.IO ends a session whose connection is cut. So a gateway that stops takes its WebSockets' sessions with it,
# and those clients reconnect. Polling sessions carry on if the gateway first lets its open requests finish.
spring.cloud:
  # Node.js closes a connection that is idle for 5 s. A request sent just then would fail, and end its session.
  gateway.server.webflux.httpclient.pool.max-idle-time: 4s
  gateway.server.webflux.routes:
    - id: chat # Seals are made for this id: keep it the same on every gateway.
      uri: lb://chat # Serves the WebSockets too.
      predicates: [ "Path=/socket.io/**" ]
      filters:
        - name: Ring
          args:
            # The server issues the id in the body of its first answer, as "sid":"ID". Clients send it as ?sid=ID.
            learn: query:sid
            # The gateway adds a seal, which names the instance, to the id in that answer, and takes it off each request.
            # To leave the ids as they are, leave out sticky: the gateways then share pins.
            sticky: sealed-id
  discovery.client.simple.instances.chat:
    - uri: http://127.0.0.1:9001
    - uri: http://127.0.0.1:9002
      # Uncomment and refresh before you stop an instance: it keeps its sessions, and gets no new ones.
      # metadata: { ring-draining: true }

# Waiting for a long poll looks like silence, so the gateway asks the instance for a sign of life. By default it asks
# for /, which a bare Socket.IO server never answers. Here it answers 400, and any answer will do.
gateway.ring.services.chat.ejection.probe: /socket.io/

# The same on every gateway. Make one with: openssl rand -base64 32
gateway.ring.secrets: ${RING_SECRETS}
