# Ring in Gateway Server WebMVC (spring-cloud-starter-gateway-server-webmvc).
# The sample gateway is reactive, and does not load these routes.
# Only the prefix differs from the reactive gateway, and every route needs an id.
spring:
  cloud:
    gateway:
      server:
        webmvc:
          routes:
            - id: cart
              uri: lb://cart
              predicates: [ "Path=/cart/**" ]
              filters:
                - "Ring=header:X-User-Id,cookie:uid" # the first source that has a value
            - id: rooms
              uri: lb://cart
              predicates: [ "Path=/rooms/{room}/**" ]
              filters:
                - name: Ring
                  args: { key: "path:room", ttl: 2h }
    # In place of a registry.
    discovery:
      client:
        simple:
          instances:
            cart:
              - uri: http://127.0.0.1:9001
              - uri: http://127.0.0.1:9002
              - uri: http://127.0.0.1:9003
