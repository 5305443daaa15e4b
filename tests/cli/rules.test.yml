rule_files:
  - ../../deploy/prometheus/shealth.rules.yml
tests:
  - interval: 1m
    input_series:
      - series: up{job="shealth"}
        values: 1 1 0 0 0 0
      - series: shealth_held_nodes{why="budget"}
        values: 0 3 3 3 3 3
      - series: shealth_held_nodes{why="muted"}
        values: 5 5 5 5 5 5
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 2m
        exp_samples: []
      - expr: count by (alertname, why) (ALERTS{alertstate="firing"})
        eval_time: 5m
        exp_samples:
          - labels: '{alertname="ShealthAggregatorDown"}'
            value: 1
          - labels: '{alertname="ShealthDrainHeld", why="budget"}'
            value: 1
  # The primary dies, and its standby takes over only after five minutes.
  - interval: 1m
    input_series:
      - series: up{job="shealth", instance="ctl"}
        values: 0x12
      - series: up{job="shealth", instance="ctl2"}
        values: 1x12
      - series: shealth_active{instance="ctl2"}
        values: 0x4 1x7
      - series: shealth_standby_ready{instance="ctl2", host="ctl"}
        values: 0x12
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 4m
        exp_samples:
          - labels: '{alertname="ShealthAggregatorDown"}'
            value: 1
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 11m
        exp_samples:
          - labels: '{alertname="ShealthStandbyNotReady"}'
            value: 1
