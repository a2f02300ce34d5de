# The fleet's figures are taken with max, so that two hubs which report them raise one alert. No rule
# watches `up` of single nodes: one that drains or whose allocation ends is meant to go, and the
# store knows which ones fell silent instead.
groups:
  - name: kernscope-fleet
    rules:
      - alert: KernscopeFleetUnseen
        expr: absent(kernscope_fleet_up == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No daemon gives the fleet's figures, so the other fleet rules are blind.
          description: Check the database, the hubs and the token that Prometheus sends.

      - alert: KernscopeNodesSilent
        expr: max(kernscope_fleet_nodes{state="silent"}) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Nodes whose heartbeats have ceased: {{ $value }}."
          description: "`kernscope nodes` names them."

      # Longer than a night's sweep should keep anyone waiting.
      - alert: KernscopeQueueStalled
        expr: max(kernscope_fleet_queue_oldest_wait_seconds) > 6 * 3600
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "A job has waited for {{ $value | humanizeDuration }}."
          description: "`kernscope jobs --state queued` lists the queue."

      - alert: KernscopeSchedulesFailing
        expr: max(kernscope_fleet_schedules{state="failing"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Schedules that are failing: {{ $value }}."
          description: "`kernscope schedule list` says why."

      # A firing is settled within three minutes even if every daemon refuses its job.
      - alert: KernscopeSchedulesOverdue
        expr: max(kernscope_fleet_schedule_overdue_seconds) > 600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A schedule has been due for {{ $value | humanizeDuration }}."
          description: The daemons' logs say why they cannot fire it.

      # Silent nodes and failing schedules have rules of their own.
      - alert: KernscopeFindingsOpen
        expr: max by (kind) (kernscope_fleet_open_alerts{kind=~"regression|outlier"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Open alerts of the kind {{ $labels.kind }}: {{ $value }}."
          description: "`kernscope alerts` lists them."

  - name: kernscope-daemons
    rules:
      # One alert for an outage, however many daemons see it.
      - alert: KernscopeStoreAway
        expr: count(kernscope_store_up == 0) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Daemons that cannot reach the database: {{ $value }}."
          description: Their running jobs finish and spool to disk, and their API answers 503.

      - alert: KernscopeDeviceLost
        expr: kernscope_device_state{state="lost"} == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.device }} of {{ $labels.instance }} has fallen off the bus."
          description: Restart the daemon once the GPU is back.

      # While the database is away every request fails, which the rule above has said already.
      - alert: KernscopeRequestsFailing
        expr: |
          sum by (instance) (rate(kernscope_http_requests_total{route!~"getMetrics|getHealth",status="5xx"}[10m]))
            / sum by (instance) (rate(kernscope_http_requests_total{route!~"getMetrics|getHealth"}[10m]))
            > 0.05
          and on (instance) min_over_time(kernscope_store_up[10m]) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} fails {{ $value | humanizePercentage }} of its requests."
          description: Its log has the causes; a full queue or too many uploads also count.
