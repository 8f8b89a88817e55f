# State that must have one owner, such as a document that is edited in memory.
gateway.ring.secrets: ${RING_SECRETS:} # So that all gateways agree on the owner.
spring.cloud.gateway.server.webflux.routes:
  - id: documents
    uri: lb://editor
    predicates: [ "Path=/documents/{id}/**" ]
    filters:
      - name: Ring
        args:
          key: path:id
          on-missing-key: reject # 400
          on-unavailable: reject # 503 with Retry-After, until the instance returns or its linger is over.

# Stands in for a registry. Any Spring Cloud discovery client works in its place.
spring.cloud.discovery.client.simple.instances.editor:
  - uri: http://127.0.0.1:9001
  - uri: http://127.0.0.1:9002
