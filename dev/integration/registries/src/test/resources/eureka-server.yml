server.address: 127.0.0.1
spring.cloud.inetutils.ignored-interfaces: ".*"
spring.cloud.gateway.server.webflux.enabled: false
gateway.ring.enabled: false

eureka.client.enabled: true
eureka.client.fetch-registry: false
eureka.instance.hostname: 127.0.0.1
eureka.server.use-read-only-response-cache: false
# The server misses a change that comes while it builds a cached answer, until that expires.
eureka.server.response-cache-auto-expiration-in-seconds: 1
