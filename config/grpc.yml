# gRPC: the unary calls and the streams that have the same x-session-id in their metadata go to one instance.
# Accepts HTTP/2 from clients, in plain text unless you add server.ssl, and speaks it to the backends.
server.http2.enabled: true

spring.cloud.gateway.server.webflux:
  # The gateway speaks HTTP/2 to a backend only over TLS. This is the CA of the backends' certificates, as PEM.
  httpclient.ssl.trusted-x509-certificates: ${BACKEND_CA}
  routes:
    - id: cart
      uri: lb://cart
      predicates: [ "Path=/shop.Cart/*" ] # /package.Service/Method
      filters: [ "Ring=header:x-session-id" ] # metadata travels as headers

# Stands in for a registry, where the instances must be registered as secure.
spring.cloud.discovery.client.simple.instances.cart:
  - uri: https://127.0.0.1:9001
  - uri: https://127.0.0.1:9002
