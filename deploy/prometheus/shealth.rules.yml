# Alert rules for Prometheus. They expect each aggregator to be scraped as job "shealth".
groups:
  - name: shealth
    rules:
      - alert: ShealthAggregatorDown
        expr: absent(up{job="shealth"} == 1) or max(shealth_active) == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: No shealth aggregator is active
          description: Broken nodes are not drained, and repaired ones are not resumed.

      - alert: ShealthStandbyNotReady
        expr: min by (host) (shealth_standby_ready) == 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "The standby on {{ $labels.host }} could not take over"
          description: Run 'shealth status'.

      - alert: ShealthIncident
        expr: shealth_incident_nodes > 0
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.check }} fails on {{ $value }} nodes"
          description: Jobs may still start on them. Run 'shealth status'.

      - alert: ShealthDrainHeld
        expr: shealth_held_nodes{why=~"budget|shared"} > 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "{{ $value }} failing nodes are still in service ({{ $labels.why }})"
          description: Jobs still start on them. Run 'shealth status'.

      - alert: ShealthController
        expr: shealth_controller_status == 2
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.name }} fails on the controller"
          description: Run 'shealth status', then 'shealth doctor'.

      - alert: ShealthNeedsPerson
        expr: shealth_held_nodes{why=~"flapping|needs-resume|conflict"} > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value }} nodes wait for a person ({{ $labels.why }})"
          description: Run 'shealth status', then 'shealth why NODE'.

      - alert: ShealthNodesSilent
        expr: shealth_nodes{status=~"silent|unknown"} > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value }} nodes are {{ $labels.status }}"
          description: shealth cannot vouch for them. Run 'shealth status'.

      - alert: ShealthPaused
        expr: shealth_paused == 1
        for: 12h
        labels:
          severity: warning
        annotations:
          summary: shealth has been paused for 12 hours
          description: Run 'shealth unpause' if it was forgotten.
