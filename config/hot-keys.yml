# A cache tier: each path has a home, so that it is cached once, but a popular one may spill to the next instances.
spring.cloud.gateway.server.webflux.routes:
  - id: images
    uri: lb://images
    predicates: [ "Path=/images/**" ]
    filters:
      - name: Ring
        args:
          key: path
          sticky: none # A pinned request never spills.
          load-factor: 1.25 # A hot key spills when its instance has 1.25 times the mean in flight.

# Stands in for a registry. Any Spring Cloud discovery client works in its place.
spring.cloud.discovery.client.simple.instances.images:
  - uri: http://127.0.0.1:9001
  - uri: http://127.0.0.1:9002
