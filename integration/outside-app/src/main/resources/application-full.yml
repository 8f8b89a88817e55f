gateway.ring.defaults.sticky: redis
management.endpoints.web.exposure.include: health,metrics,ring
