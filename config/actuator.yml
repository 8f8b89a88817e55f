# The ring endpoint, its status page and Prometheus metrics. Nothing is served until it is exposed here.
# Needs spring-boot-starter-actuator, and micrometer-registry-prometheus for the scrape.
management:
  server:
    # A port of its own keeps Actuator away from the gateway's clients. Actuator itself asks for no password:
    # open the address only to a network that you trust, or add Spring Security as in security.yml.
    port: 8081
    address: 127.0.0.1
  endpoints.web.exposure.include: ring, prometheus, health
  # Lets callers drain and undrain. Without this line they can only look, explain and preview.
  endpoint.ring.access: unrestricted

# The page is at http://127.0.0.1:8081/actuator/ring/ui
spring.cloud.gateway.server.webflux.routes:
  - id: cart
    uri: lb://cart
    predicates: [ "Path=/cart/**" ]
    filters: [ "Ring=header:X-User-Id" ]

spring.cloud.discovery.client.simple.instances:
  cart:
    - uri: http://127.0.0.1:9001
    - uri: http://127.0.0.1:9002
