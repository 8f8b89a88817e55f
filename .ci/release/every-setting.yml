# Every argument, choice and property of the release. A gateway that has lost one refuses to start.
# .ci/check-names fills in what begins with a dollar sign.
spring.cloud.gateway.server.$stack.routes:
  - id: memory
    uri: lb://app
    predicates: [ Path=/memory ]
    filters:
      - name: Ring
        args:
          key: header:X-User-Id
          sticky: memory
          ttl: 2h
          max-pins: 5000
          group: shared
          learn: cookie:SESSION
          load-factor: 1.25
          on-missing-key: spread
          on-unavailable: failover
          on-retry: next
  - id: none
    uri: lb://app
    predicates: [ "Path=/none,/none/{id}" ]
    filters:
      - name: Ring
        args:
          key: [ "header:X-User-Id", "cookie:uid", "query:uid", "host+path:id", path, ip, principal ]
          sticky: none
          learn: "off"
          loadFactor: "off"
          onMissingKey: reject
          onUnavailable: reject
  - id: cookie
    uri: lb://app
    predicates: [ Path=/cookie ]
    filters: [ { name: Ring, args: { sticky: cookie, group: browsers, learn: "off", cookie-path: /cookie, rebalance: 10m } } ]
  - id: redis
    uri: lb://app
    predicates: [ Path=/redis ]
    filters: [ { name: Ring, args: { sticky: redis, group: stored, maxPins: 6000 } } ]
  - { id: sealed, uri: "lb://app", predicates: [ Path=/sealed ], filters: [ { name: Ring, args: { sticky: sealed-id, group: sealed, learn: "query:id" } } ] }
  - { id: suffix, uri: "lb://app", predicates: [ Path=/suffix ], filters: [ { name: Ring, args: { sticky: id-suffix, group: suffix, learn: "cookie:ID" } } ] }
  - { id: by-default, uri: "lb://other", predicates: [ Path=/by-default ], filters: [ Ring ] }

gateway.ring:
  enabled: true
  shards: 8
  defaults:
    key: header:X-User-Id
    sticky: redis
    ttl: 1h
    max-pins: 7000
    group: common
    learn: header:Mcp-Session-Id
    load-factor: 1.5
    on-missing-key: spread
    on-unavailable: failover
  secrets: [ $secret ]
  cookie:
    name: seat
    path: /cookie
    domain: example.com
    max-age: 3h
    http-only: false
    secure: true
    same-site: None
    partitioned: true
  redis: { timeout: 5s, key-prefix: "every:", max-pins: 64000 }
  placement: ring
  virtual-nodes: 512
  refresh-interval: 2s
  empty-grace: 20s
  warm-up: 30s
  linger: 1m
  ejection: { failures: 3, duration: 20s, max-duration: 10m, max-percent: 40, statuses: [ 502, 503 ], grace: 20s, probe: /ping }
  join-delay: 1s
  drain-timeout: 1h
  services:
    app:
      placement: ring
      virtual-nodes: 256
      refresh-interval: 3s
      empty-grace: 30s
      warm-up: 40s
      linger: 2m
      ejection: { failures: 4, duration: 30s, max-duration: 20m, max-percent: 30, statuses: [ 504 ] }
    other:
      placement: nginx
      warm-up: "off"
      linger: "off"
      ejection.failures: "off"
      split: { by: track, shares: { v1: 90, v2: 10 }, recall: [ v2 ] }
    called:
      key: header:X-User-Id
      sticky: memory
      group: calls
      ttl: 4h
      max-pins: 8000
      on-unavailable: reject
