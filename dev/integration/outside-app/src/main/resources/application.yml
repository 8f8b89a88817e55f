spring.cloud.gateway.server.webflux.routes:
  - id: cart
    uri: lb://cart
    predicates: [ "Path=/cart/**" ]
    filters: [ "Ring=header:X-User-Id" ]
  - id: rooms
    uri: lb://cart
    predicates: [ "Path=/rooms/**" ]
    filters:
      - name: Ring
        args: { key: "header:X-User-Id", sticky: peers }
  - id: static
    uri: lb://cart
    predicates: [ "Path=/static/**" ]
  - id: browser
    uri: lb://cart
    predicates: [ "Path=/browser/**" ]
    filters:
      - name: Ring
        args: { sticky: cookie }
