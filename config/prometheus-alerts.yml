# Prometheus alert rules for gateway-lb-ring. docs/runbook.md says what to do about each.
# Add this file to rule_files in prometheus.yml. The label "instance" is the scraped gateway.
# The Prometheus Operator puts the gateway's own Kubernetes Service in "service", and Prometheus then renames our label
# to "exported_service". The rules work with either, and keep gateways of different namespaces apart.
groups:
  - name: gateway-lb-ring
    rules:
      - alert: RingRequestsUnserved
        expr: >
          sum by (namespace, job, service, exported_service, route)
          (rate(gateway_ring_decisions_total{reason=~"no-instance|unavailable"}[2m])) > 0
        for: 3m
        labels: { severity: critical }
        annotations:
          summary: "Requests on route {{ $labels.route }} find no instance of {{ or $labels.exported_service $labels.service }}."

      - alert: RingNoAvailableInstance
        expr: sum by (namespace, job, instance, service, exported_service) (gateway_ring_instances{state=~"active|warming|trial"}) == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "Every instance of {{ or $labels.exported_service $labels.service }} is draining, suspect, ejected, unhealthy or gone."

      # An instance that keeps failing is on trial between its ejections.
      - alert: RingInstancesEjected
        expr: max_over_time(gateway_ring_instances{state=~"ejected|unhealthy"}[2m]) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "Instances of {{ or $labels.exported_service $labels.service }} are {{ $labels.state }}."

      - alert: RingSessionsMoving
        expr: sum by (namespace, job, service, exported_service, cause) (increase(gateway_ring_moves_total[5m])) > 10
        labels: { severity: warning }
        annotations:
          summary: "Sessions of {{ or $labels.exported_service $labels.service }} lost their instance: {{ $labels.cause }}."

      - alert: RingWarning
        expr: gateway_ring_warnings > 0
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: "The gateway warns of {{ $labels.code }}. Its ring endpoint has the remedy."

      - alert: RingPinsNearCeiling
        expr: gateway_ring_pins / gateway_ring_pins_limit > 0.9 or gateway_ring_pins_shared / gateway_ring_pins_shared_limit > 0.9
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Group {{ $labels.group }} of {{ or $labels.exported_service $labels.service }} is above 90% of max-pins."

      - alert: RingPinsDropped
        expr: increase(gateway_ring_pins_dropped_total[5m]) > 0
        labels: { severity: warning }
        annotations:
          summary: "Group {{ $labels.group }} of {{ or $labels.exported_service $labels.service }} is at max-pins, and loses pins."

      # Raise the threshold if refresh-interval is above a minute.
      - alert: RingRegistrySilent
        expr: gateway_ring_registry_age_seconds > 120
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: "The registry has not answered for {{ or $labels.exported_service $labels.service }}. The last ring serves."

      - alert: RingListRefused
        expr: increase(gateway_ring_lists_refused_total[5m]) > 0
        labels: { severity: warning }
        annotations:
          summary: "The registry's list of {{ or $labels.exported_service $labels.service }} is too large to place. The last ring serves."

      - alert: RingGatewaysDisagree
        expr: >
          max by (namespace, job, service, exported_service) (gateway_ring_fingerprint)
          != min by (namespace, job, service, exported_service) (gateway_ring_fingerprint)
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Gateways have different rings for {{ or $labels.exported_service $labels.service }}."

      - alert: RingRedisDown
        expr: gateway_ring_store_available == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "Redis or a peer does not answer. Gateways no longer share new pins or drains."

      - alert: RingRedisErrors
        expr: sum by (namespace, job, instance) (rate(gateway_ring_store_errors_total{cause=~"timeout|error"}[5m])) > 0.1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Calls to Redis or a peer fail or time out."

      - alert: RingRedisSlow
        expr: >
          sum by (namespace, job, instance) (rate(gateway_ring_store_latency_seconds_sum{operation=~"find|claim|move|put"}[5m]))
          / sum by (namespace, job, instance) (rate(gateway_ring_store_latency_seconds_count{operation=~"find|claim|move|put"}[5m]))
          > 0.05
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Requests wait more than 50 ms for Redis or a peer, on average."
