# What Spring Cloud needs ahead of time: no refresh, and the name of every load-balanced service.
spring.cloud.refresh.enabled: false
spring.cloud.loadbalancer.eager-load.clients: cart
