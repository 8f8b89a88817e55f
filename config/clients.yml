# For a service that calls cart directly, with a load-balanced WebClient, RestClient, RestTemplate or OpenFeign client.
# It needs no gateway. A call with X-User-Id: u1 goes to the instance where a gateway's ring places u1.
gateway:
  ring:
    services:
      cart:
        key: header:X-User-Id,cookie:uid
        # To follow the pins of a gateway's route that has sticky: redis, name its group and give its ttl:
        # sticky: redis
        # group: cart
        # ttl: 30m

spring:
  cloud:
    # In place of a registry.
    discovery:
      client:
        simple:
          instances:
            cart:
              - uri: http://127.0.0.1:9001
              - uri: http://127.0.0.1:9002
              - uri: http://127.0.0.1:9003
