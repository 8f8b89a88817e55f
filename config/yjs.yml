# A collaborative editor on y-websocket. All editors of a document reach the instance that has it open.
spring.cloud:
  gateway.server.webflux.routes:
    - id: docs
      uri: lb://docs
      predicates: [ "Path=/docs/{room}" ]
      filters: [ "Ring=path:room" ]
  discovery.client.simple.instances.docs:
    - uri: http://127.0.0.1:9001
    - uri: http://127.0.0.1:9002

# With it the gateways share their pins. The same on all of them. Make one with: openssl rand -base64 32
gateway.ring.secrets: ${RING_SECRETS}
