# The usual case: each user stays on one instance. With the same secret, gateways share their pins.
gateway.ring.secrets: ${RING_SECRETS:} # Make one with: openssl rand -base64 32
spring.cloud.gateway.server.webflux.routes:
  - id: cart
    uri: lb://cart
    predicates: [ "Path=/cart/**" ]
    # The first source that has a value is the key. Requests with neither are spread.
    filters: [ "Ring=header:X-User-Id,cookie:uid" ]

# Stands in for a registry. Any Spring Cloud discovery client works in its place.
spring.cloud.discovery.client.simple.instances.cart:
  - uri: http://127.0.0.1:9001
  - uri: http://127.0.0.1:9002
