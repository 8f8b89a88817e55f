gateway.ring.defaults.sticky: redis
management.endpoints.web.exposure.include: health,metrics,ring
management.endpoint.health.show-components: always
