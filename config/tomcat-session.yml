# Servlet applications that keep an HttpSession in memory. The backends need no change, and no jvmRoute.
# Sessions survive any number of gateways and their restarts, with no store.
spring.cloud:
  gateway.server.webflux.routes:
    - id: shop # Seals are made for this id: keep it the same on every gateway.
      uri: lb://shop
      predicates: [ "Path=/shop/**" ]
      filters:
        - name: Ring
          args:
            # The cookie in which the backends issue their session ids, also the new id of a login.
            # A request without a session goes to any instance.
            learn: cookie:JSESSIONID
            # The gateway adds a seal, which names the instance, to each id on its way to the browser.
            # It takes the seal off on the way back, so Tomcat sees only its own id.
            # Ids that Tomcat writes into links get no seal: for clients without cookies, see tomcat-jvm-route.yml.
            sticky: sealed-id
            # A draining instance is "safe to stop" once its sessions have been idle for this long.
            # Make it longer than the backends' session timeout, which is 30 minutes by default.
            ttl: 35m
  discovery.client.simple.instances.shop:
    - uri: http://127.0.0.1:9001
    - uri: http://127.0.0.1:9002
      # Uncomment and refresh before you stop an instance: it keeps its sessions, and gets no new ones.
      # metadata: { ring-draining: true }

# The same on every gateway. Make one with: openssl rand -base64 32
gateway.ring.secrets: ${RING_SECRETS}
