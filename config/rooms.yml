# Everyone in a room reaches one instance, over HTTP and WebSocket alike.
spring.cloud.gateway.server.webflux.routes:
  - id: rooms
    uri: lb://chat
    predicates: [ "Path=/rooms/{room}/**" ]
    filters:
      - name: Ring
        args:
          key: header:X-Tenant+path:room,path:room # With the tenant, if there is one.
          ttl: 2h
  - id: history # With the same service and arguments, it has the same pins.
    uri: lb://chat
    predicates: [ "Path=/history/{room}" ]
    filters:
      - name: Ring
        args:
          key: header:X-Tenant+path:room,path:room
          ttl: 2h
  - id: static # No Ring: round robin, as before.
    uri: lb://chat
    predicates: [ "Path=/static/**" ]

# Stands in for a registry. Any Spring Cloud discovery client works in its place.
spring.cloud.discovery.client.simple.instances.chat:
  - uri: http://127.0.0.1:9001
  - uri: http://127.0.0.1:9002
