# Resumable uploads with tus. An upload goes on at the instance that has its first bytes.
spring.cloud:
  gateway.server.webflux.routes:
    - id: uploads
      uri: lb://uploads
      predicates: [ "Path=/files,/files/{id}" ]
      filters:
        - PreserveHostHeader # The server makes an upload's URL of it.
        - name: Ring
          args: { learn: "path:id", issued-in: "header:Location", ttl: 24h } # As long as an upload may pause.
  discovery.client.simple.instances.uploads:
    - uri: http://127.0.0.1:9001
    - uri: http://127.0.0.1:9002

# With it the gateways share their pins. The same on all of them. Make one with: openssl rand -base64 32
gateway.ring.secrets: ${RING_SECRETS}
