# For "promtool test rules". Each case has series that must fire, beside a near miss that must not.
rule_files: [ prometheus-alerts.yml ]
tests:
  - interval: 1m
    input_series:
      - { series: 'gateway_ring_decisions_total{service="cart",route="cart",reason="no-instance"}', values: '0+5x20' }
      - { series: 'gateway_ring_decisions_total{service="chat",route="chat",reason="pinned"}', values: '0+500x20' }
      - { series: 'gateway_ring_decisions_total{service="chat",route="chat",reason="unavailable"}', values: '7x20' }
    alert_rule_test:
      - { alertname: RingRequestsUnserved, eval_time: 0m, exp_alerts: [] }
      - alertname: RingRequestsUnserved
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: critical, service: cart, route: cart }
            exp_annotations: { summary: "Requests on route cart find no instance of cart." }

  - interval: 1m
    input_series:
      - { series: 'gateway_ring_instances{service="cart",state="active"}', values: '3 0x20' }
      - { series: 'gateway_ring_instances{service="cart",state="draining"}', values: '0 3x20' }
      - { series: 'gateway_ring_instances{service="chat",state="active"}', values: '0x20' }
      - { series: 'gateway_ring_instances{service="chat",state="warming"}', values: '1x20' }
    alert_rule_test:
      - { alertname: RingNoAvailableInstance, eval_time: 0m, exp_alerts: [] }
      - alertname: RingNoAvailableInstance
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: critical, service: cart }
            exp_annotations: { summary: "Every instance of cart is draining, suspect, ejected, unhealthy or gone." }

  - interval: 1m
    input_series:
      - { series: 'gateway_ring_instances{service="cart",state="ejected"}', values: '0 1 1 0 1 1 0 1x20' }
      - { series: 'gateway_ring_instances{service="chat",state="ejected"}', values: '0x12 1 0x8' }
    alert_rule_test:
      - { alertname: RingInstancesEjected, eval_time: 0m, exp_alerts: [] }
      - alertname: RingInstancesEjected
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: warning, service: cart, state: ejected }
            exp_annotations: { summary: "Instances of cart are ejected." }

  - interval: 1m
    input_series:
      - { series: 'gateway_ring_moves_total{service="cart",route="cart",cause="gone"}', values: '0x12 300x8' }
      - { series: 'gateway_ring_moves_total{service="chat",route="chat",cause="gone"}', values: '900x12 902x8' }
    alert_rule_test:
      - { alertname: RingSessionsMoving, eval_time: 0m, exp_alerts: [] }
      - alertname: RingSessionsMoving
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: warning, service: cart, cause: gone }
            exp_annotations: { summary: "Sessions of cart lost their instance: gone." }

  - interval: 1m
    input_series:
      - { series: 'gateway_ring_warnings{code="clock-skew"}', values: '0x12 1x8' }
      - { series: 'gateway_ring_warnings{code="registry-silent"}', values: '2x12 0x8' }
    alert_rule_test:
      - { alertname: RingWarning, eval_time: 0m, exp_alerts: [] }
      - alertname: RingWarning
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: warning, code: clock-skew }
            exp_annotations: { summary: "The gateway warns of clock-skew. Its ring endpoint has the remedy." }

  - interval: 1m
    input_series:
      - { series: 'gateway_ring_pins{service="cart",group="cart"}', values: '10x20' }
      - { series: 'gateway_ring_pins_shared{service="cart",group="cart"}', values: '95x20' }
      - { series: 'gateway_ring_pins_shared_limit{service="cart",group="cart"}', values: '100x20' }
      - { series: 'gateway_ring_pins_limit{service="cart",group="cart"}', values: '1000x20' }
      - { series: 'gateway_ring_pins_shared{service="chat",group="chat"}', values: '500x20' }
      - { series: 'gateway_ring_pins_shared_limit{service="chat",group="chat"}', values: '1000x20' }
      - { series: 'gateway_ring_pins{service="chat",group="chat"}', values: '80x20' }
      - { series: 'gateway_ring_pins_limit{service="chat",group="chat"}', values: '100x20' }
    alert_rule_test:
      - { alertname: RingPinsNearCeiling, eval_time: 0m, exp_alerts: [] }
      - alertname: RingPinsNearCeiling
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: warning, service: cart, group: cart }
            exp_annotations: { summary: "Group cart of cart is above 90% of max-pins." }

  - interval: 1m
    input_series:
      - { series: 'gateway_ring_pins_dropped_total{service="cart",group="cart",store="memory"}', values: '0x12 4x8' }
      - { series: 'gateway_ring_pins_dropped_total{service="chat",group="chat",store="memory"}', values: '9x20' }
    alert_rule_test:
      - { alertname: RingPinsDropped, eval_time: 0m, exp_alerts: [] }
      - alertname: RingPinsDropped
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: warning, service: cart, group: cart, store: memory }
            exp_annotations: { summary: "Group cart of cart is at max-pins, and loses pins." }

  - interval: 1m
    input_series:
      - { series: 'gateway_ring_registry_age_seconds{service="cart"}', values: '0+60x20' }
      - { series: 'gateway_ring_registry_age_seconds{service="chat"}', values: '4x20' }
    alert_rule_test:
      - { alertname: RingRegistrySilent, eval_time: 0m, exp_alerts: [] }
      - alertname: RingRegistrySilent
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: warning, service: cart }
            exp_annotations: { summary: "The registry has not answered for cart. The last ring serves." }

  - interval: 1m
    input_series:
      - { series: 'gateway_ring_lists_refused_total{service="cart"}', values: '0 0+12x20' }
      - { series: 'gateway_ring_lists_refused_total{service="chat"}', values: '3x20' }
    alert_rule_test:
      - { alertname: RingListRefused, eval_time: 0m, exp_alerts: [] }
      - alertname: RingListRefused
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: warning, service: cart }
            exp_annotations: { summary: "The registry's list of cart is too large to place. The last ring serves." }

  - interval: 1m
    input_series:
      - { series: 'gateway_ring_fingerprint{service="cart",instance="g1"}', values: '281474976710654x20' }
      - { series: 'gateway_ring_fingerprint{service="cart",instance="g2"}', values: '281474976710655x20' }
      - { series: 'gateway_ring_fingerprint{service="chat",instance="g1"}', values: '7x12 8x8' }
      - { series: 'gateway_ring_fingerprint{service="chat",instance="g2"}', values: '7x20' }
    alert_rule_test:
      - { alertname: RingGatewaysDisagree, eval_time: 0m, exp_alerts: [] }
      - alertname: RingGatewaysDisagree
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: warning, service: cart }
            exp_annotations: { summary: "Gateways have different rings for cart." }

  # One chart, installed in two namespaces.
  - interval: 1m
    input_series:
      - { series: 'gateway_ring_fingerprint{namespace="live",service="cart",instance="g1"}', values: '7x20' }
      - { series: 'gateway_ring_fingerprint{namespace="staging",service="cart",instance="g2"}', values: '8x20' }
    alert_rule_test:
      - { alertname: RingGatewaysDisagree, eval_time: 15m, exp_alerts: [] }

  - interval: 1m
    input_series:
      - { series: 'gateway_ring_store_available{instance="g1"}', values: '1 0x20' }
      - { series: 'gateway_ring_store_available{instance="g2"}', values: '1x20' }
    alert_rule_test:
      - { alertname: RingRedisDown, eval_time: 0m, exp_alerts: [] }
      - alertname: RingRedisDown
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: critical, instance: g1 }
            exp_annotations: { summary: "Redis or a peer does not answer. Gateways no longer share new pins or drains." }

  - interval: 1m
    input_series:
      - { series: 'gateway_ring_store_errors_total{instance="g1",cause="timeout"}', values: '0+60x20' }
      - { series: 'gateway_ring_store_errors_total{instance="g2",cause="timeout"}', values: '0+1x20' }
    alert_rule_test:
      - { alertname: RingRedisErrors, eval_time: 0m, exp_alerts: [] }
      - alertname: RingRedisErrors
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: warning, instance: g1 }
            exp_annotations: { summary: "Calls to Redis or a peer fail or time out." }

  - interval: 1m
    input_series:
      - { series: 'gateway_ring_store_latency_seconds_sum{instance="g1",operation="claim"}', values: '0+10x20' }
      - { series: 'gateway_ring_store_latency_seconds_count{instance="g1",operation="claim"}', values: '0+100x20' }
      - { series: 'gateway_ring_store_latency_seconds_sum{instance="g2",operation="claim"}', values: '0+1x20' }
      - { series: 'gateway_ring_store_latency_seconds_count{instance="g2",operation="claim"}', values: '0+100x20' }
    alert_rule_test:
      - { alertname: RingRedisSlow, eval_time: 0m, exp_alerts: [] }
      - alertname: RingRedisSlow
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: warning, instance: g1 }
            exp_annotations: { summary: "Requests wait more than 50 ms for Redis or a peer, on average." }
