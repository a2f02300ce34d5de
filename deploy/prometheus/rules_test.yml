# promtool test rules rules_test.yml
rule_files: [rules.yml]
evaluation_interval: 1m

tests:
  - name: a healthy fleet raises nothing
    interval: 1m
    input_series:
      - {series: 'kernscope_fleet_up{instance="hub1"}', values: 1x60}
      - {series: 'kernscope_fleet_up{instance="hub2"}', values: 0x60}
      - {series: 'kernscope_fleet_nodes{instance="hub1",state="silent"}', values: 0x20 1x5 0x35}
      - {series: 'kernscope_fleet_nodes{instance="hub1",state="left"}', values: 40x60}
      - {series: 'kernscope_fleet_queue_oldest_wait_seconds{instance="hub1"}', values: 0+60x60}
      - {series: 'kernscope_fleet_schedules{instance="hub1",state="failing"}', values: 0x60}
      - {series: 'kernscope_fleet_schedules{instance="hub1",state="paused"}', values: 2x60}
      - {series: 'kernscope_fleet_schedule_overdue_seconds{instance="hub1"}', values: 30x60}
      - {series: 'kernscope_fleet_open_alerts{instance="hub1",kind="outlier"}', values: 0x60}
      - {series: 'kernscope_store_up{instance="a"}', values: 1x60}
      - {series: 'kernscope_device_state{instance="a",device="gpu:0",state="idle"}', values: 1x60}
      - {series: 'kernscope_http_requests_total{instance="a",route="getJob",status="4xx"}', values: 0+99x60}
      - {series: 'kernscope_http_requests_total{instance="a",route="getJob",status="5xx"}', values: 0+1x60}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[1h])', eval_time: 1h, exp_samples: []}

  - name: two hubs that report the same trouble raise each alert once
    interval: 1m
    input_series:
      - {series: 'kernscope_fleet_nodes{instance="hub1",state="silent"}', values: 3x30}
      - {series: 'kernscope_fleet_nodes{instance="hub2",state="silent"}', values: 3x30}
      - {series: 'kernscope_fleet_queue_oldest_wait_seconds{instance="hub1"}', values: 25200x30}
      - {series: 'kernscope_fleet_queue_oldest_wait_seconds{instance="hub2"}', values: 25200x30}
      - {series: 'kernscope_fleet_schedules{instance="hub1",state="failing"}', values: 2x30}
      - {series: 'kernscope_fleet_schedules{instance="hub2",state="failing"}', values: 2x30}
      - {series: 'kernscope_fleet_schedule_overdue_seconds{instance="hub1"}', values: 900x30}
      - {series: 'kernscope_fleet_schedule_overdue_seconds{instance="hub2"}', values: 900x30}
      - {series: 'kernscope_fleet_open_alerts{instance="hub1",kind="regression"}', values: 4x30}
      - {series: 'kernscope_fleet_open_alerts{instance="hub2",kind="regression"}', values: 4x30}
      - {series: 'kernscope_fleet_open_alerts{instance="hub1",kind="silent_node"}', values: 3x30}
    alert_rule_test:
      - alertname: KernscopeNodesSilent
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "Nodes whose heartbeats have ceased: 3."
              description: "`kernscope nodes` names them."
      - alertname: KernscopeQueueStalled
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: A job has waited for 7h 0m 0s.
              description: "`kernscope jobs --state queued` lists the queue."
      - alertname: KernscopeSchedulesFailing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "Schedules that are failing: 2."
              description: "`kernscope schedule list` says why."
      - alertname: KernscopeSchedulesOverdue
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: A schedule has been due for 15m 0s.
              description: The daemons' logs say why they cannot fire it.
      - alertname: KernscopeFindingsOpen
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, kind: regression}
            exp_annotations:
              summary: "Open alerts of the kind regression: 4."
              description: "`kernscope alerts` lists them."

  - name: an outage of the database is not an alert for each daemon
    interval: 1m
    input_series:
      - {series: 'kernscope_fleet_up{instance="hub1"}', values: 1x5 0x25}
      - {series: 'kernscope_store_up{instance="a"}', values: 1x5 0x25}
      - {series: 'kernscope_store_up{instance="b"}', values: 1x5 0x25}
      - {series: 'kernscope_http_requests_total{instance="a",route="getJob",status="5xx"}', values: 0x5 9+9x25}
    alert_rule_test:
      - alertname: KernscopeStoreAway
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: "Daemons that cannot reach the database: 2."
              description: Their running jobs finish and spool to disk, and their API answers 503.
      - alertname: KernscopeFleetUnseen
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No daemon gives the fleet's figures, so the other fleet rules are blind.
              description: Check the database, the hubs and the token that Prometheus sends.
      - {alertname: KernscopeRequestsFailing, eval_time: 25m, exp_alerts: []}

  - name: one daemon's troubles name it
    interval: 1m
    input_series:
      - {series: 'kernscope_store_up{instance="a"}', values: 1x30}
      - {series: 'kernscope_device_state{instance="a",device="gpu:3",state="lost"}', values: 1x30}
      - {series: 'kernscope_http_requests_total{instance="a",route="getJob",status="2xx"}', values: 0+30x30}
      - {series: 'kernscope_http_requests_total{instance="a",route="getJob",status="5xx"}', values: 0+10x30}
      - {series: 'kernscope_http_requests_total{instance="a",route="getMetrics",status="2xx"}', values: 0+900x30}
    alert_rule_test:
      - alertname: KernscopeDeviceLost
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a, device: "gpu:3", state: lost}
            exp_annotations:
              summary: gpu:3 of a has fallen off the bus.
              description: Restart the daemon once the GPU is back.
      - alertname: KernscopeRequestsFailing
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: a fails 25% of its requests.
              description: Its log has the causes; a full queue or too many uploads also count.
