# A route for each value of sticky and one without it, with nothing else set. .ci/check-names fills in what begins with a dollar sign.
spring.cloud.gateway.server.$stack.routes:
  - id: memory
    uri: lb://app
    predicates: [ Path=/memory ]
    filters: [ { name: Ring, args: { key: "header:X-User-Id,cookie:uid", sticky: memory } } ]
  - id: none
    uri: lb://app
    predicates: [ Path=/none ]
    filters: [ { name: Ring, args: { key: "header:X-User-Id", sticky: none } } ]
  - id: cookie
    uri: lb://app
    predicates: [ Path=/cookie ]
    filters: [ { name: Ring, args: { sticky: cookie } } ]
  - id: redis
    uri: lb://app
    predicates: [ Path=/redis ]
    filters: [ { name: Ring, args: { key: "header:X-User-Id", sticky: redis } } ]
  - { id: counted, uri: "lb://other", predicates: [ Path=/counted ], filters: [ "Ring=header:X-User-Id,cookie:uid" ] }

gateway.ring.secrets: $secret
