# Every registry's client is on the class path. A test switches on its own, and nothing joins the registry by itself.
eureka.client.enabled: false
eureka.client.register-with-eureka: false
spring.cloud.consul.enabled: false
spring.cloud.nacos.discovery.enabled: false
spring.cloud.zookeeper.enabled: false
spring.cloud.kubernetes.config.enabled: false
spring.cloud.service-registry.auto-registration.enabled: false
spring.main.cloud-platform: none
