# A canary under live sessions, with drains that end. See docs/canaries.md.
spring.cloud.gateway.server.webflux.routes:
  - id: cart
    uri: lb://cart
    predicates: [ "Path=/cart/**" ]
    filters:
      - name: Ring
        args: { learn: "cookie:JSESSIONID", sticky: sealed-id }

gateway.ring:
  secrets: ${RING_SECRETS} # The same on every gateway. Make one with: openssl rand -base64 32
  services.cart:
    warm-up: 30s
    linger: 11m # An instance that has left the registry keeps its sessions while it answers.
    drain-timeout: 10m # Sessions that remain on a draining instance move in the last minute.
    split:
      shares: { v1: 90, v2: 10 } # Of the new sessions. Live ones stay where they are.
      match: { v2: "header:X-Team=qa" } # Testers reach v2 whatever its share, so begin with 0.
      recall: [ ] # To roll back, list v2 here and refresh.

# On Kubernetes, set spring.cloud.kubernetes.discovery.metadata.add-pod-labels: true instead of this list.
spring.cloud.discovery.client.simple.instances.cart:
  - uri: http://127.0.0.1:9001
    metadata: { version: v1 }
  - uri: http://127.0.0.1:9002
    metadata: { version: v1 }
  - uri: http://127.0.0.1:9003
    metadata: { version: v2 }
