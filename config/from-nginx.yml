# The same owners as this nginx upstream, so that traffic can switch with no key moving:
#   upstream cart {
#     hash $http_x_user_id consistent;
#     server 127.0.0.1:9001;
#     server cart-2.internal:8080 weight=3;
#   }
spring.cloud.gateway.server.webflux.routes:
  - id: cart
    uri: lb://cart
    predicates: [ "Path=/cart/**" ]
    filters: [ "Ring=header:X-User-Id" ]

gateway.ring.services.cart.placement: nginx

spring.cloud.discovery.client.simple.instances.cart:
  - uri: http://127.0.0.1:9001
  - uri: http://127.0.0.1:9002
    metadata:
      ring-id: cart-2.internal:8080 # nginx hashes the server as it is written.
      weight: 3
