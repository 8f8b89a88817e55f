# Customers come with a JWT, operators with a password, and both use one port.
# Copy GatewaySecurity.java into your application too, or ServletGatewaySecurity.java for Gateway Server WebMVC.
# Needs spring-boot-starter-actuator, spring-boot-starter-security and spring-boot-starter-oauth2-resource-server.
spring.security.oauth2.resourceserver.jwt:
  issuer-uri: https://id.example.com
  audiences: shop

# The password of the user "operator": {bcrypt} and then its hash, as `htpasswd -nBC 10 operator` prints it.
operator.password: ${OPERATOR_PASSWORD}

management:
  endpoints.web.exposure.include: ring, health
  endpoint.ring.access: unrestricted

spring.cloud.gateway.server.webflux.routes:
  - id: cart
    uri: lb://cart
    predicates: [ "Path=/cart/**" ]
    # The users of one organization share an instance. A user who has none is placed alone.
    filters: [ "Ring=claim:org.id,claim:sub" ]

# Stands in for a registry.
spring.cloud.discovery.client.simple.instances.cart:
  - uri: http://127.0.0.1:9001
  - uri: http://127.0.0.1:9002
