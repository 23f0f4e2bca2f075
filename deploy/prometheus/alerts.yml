# Each `runbook` is a place in Pehra's docs. alerts_test.yml tests every rule.
groups:
  - name: pehra-availability
    rules:
      - alert: PehraAllDown
        expr: absent(up{job="pehra"} == 1)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "No gateway process answers a scrape."
          runbook: docs/monitoring.md#pehraalldown

      - alert: PehraProcessDown
        expr: up{job="pehra"} == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not answer a scrape."
          runbook: docs/monitoring.md#pehraprocessdown

      - alert: PehraPartNotReady
        expr: pehra_part_ready == 0
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot rely on {{ $labels.part }}."
          runbook: docs/monitoring.md#pehrapartnotready

      - alert: PehraShedding
        expr: rate(pehra_requests_shed_total[2m]) > 0
        for: 3m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps turning requests away as overloaded."
          runbook: docs/monitoring.md#pehrashedding

      - alert: PehraLineLong
        expr: pehra_requests_waiting > 256
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "Requests are waiting long to be decided on {{ $labels.instance }}."
          runbook: docs/monitoring.md#pehralinelong

      - alert: PehraInternalErrors
        expr: increase(pehra_faults_total[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} met a fault of its own."
          runbook: docs/monitoring.md#pehrainternalerrors

      - alert: PehraOrdersSlow
        expr: >-
          histogram_quantile(0.99, sum by (instance, le) (rate(pehra_order_seconds_bucket{status="submitted"}[5m])))
          > 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "One order in a hundred takes over a second on {{ $labels.instance }}."
          runbook: docs/monitoring.md#pehraordersslow

      - alert: PehraEventLoopLagging
        expr: >-
          histogram_quantile(0.99, sum by (instance, le) (rate(pehra_event_loop_lag_seconds_bucket[5m]))) > 0.25
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is short of processor time."
          runbook: docs/monitoring.md#pehraeventlooplagging

      - alert: PehraManyBadTokens
        expr: rate(pehra_anonymous_refusals_total[5m]) > 5
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} gets many requests without a valid token."
          runbook: docs/monitoring.md#pehramanybadtokens

  - name: pehra-trading
    rules:
      - alert: PehraOrderUnknown
        expr: max(pehra_oldest_unknown_order_seconds) > 30
        labels: {severity: critical}
        annotations:
          summary: "An order may or may not be at the broker."
          runbook: docs/monitoring.md#pehraorderunknown

      - alert: PehraPositionsDisagree
        expr: sum(pehra_position_mismatches) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The book and the broker disagree on a position."
          runbook: docs/monitoring.md#pehrapositionsdisagree

      - alert: PehraGlobalKill
        expr: max by (mode) (pehra_kills_in_force{scope="global"}) > 0
        labels: {severity: critical}
        annotations:
          summary: "A kill ({{ $labels.mode }}) covers the whole firm."
          runbook: docs/monitoring.md#pehraglobalkill

      - alert: PehraDeniedForStaleFacts
        expr: >-
          sum by (code) (rate(pehra_denials_total{code=~"PRICE_STALE|BOOK_STALE|DEPENDENCY_UNAVAILABLE"}[2m]))
          > 0
        for: 3m
        labels: {severity: warning}
        annotations:
          summary: "Orders keep being denied as {{ $labels.code }}."
          runbook: docs/monitoring.md#pehradeniedforstalefacts

      - alert: PehraBrokerCutOff
        expr: max by (broker) (pehra_broker_breakers_open) > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "Some accounts cannot reach {{ $labels.broker }}."
          runbook: docs/monitoring.md#pehrabrokercutoff

      - alert: PehraFeedDown
        expr: >-
          max by (broker) (pehra_feed_state{state="down"}) > 0
          and on () sum(rate(pehra_requests_total[15m])) > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "No quotes come from {{ $labels.broker }}, and agents are trading."
          runbook: docs/monitoring.md#pehrafeeddown

  - name: pehra-journal
    rules:
      - alert: PehraVerificationFailed
        expr: pehra_verification_ok == 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} found a record that is not as it was written."
          runbook: docs/monitoring.md#pehraverificationfailed

      - alert: PehraCheckpointOverdue
        expr: min(pehra_checkpoint_age_seconds) > 600
        labels: {severity: warning}
        annotations:
          summary: "No process has brought the checkpoints up to date for ten minutes."
          runbook: docs/monitoring.md#pehracheckpointoverdue

      - alert: PehraCheckpointCopyFailing
        expr: max by (to) (pehra_checkpoint_copy_failing) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Checkpoints are not reaching their {{ $labels.to }}."
          runbook: docs/monitoring.md#pehracheckpointcopyfailing

      - alert: PehraJournalSlow
        expr: >-
          histogram_quantile(0.99, sum by (instance, le) (rate(pehra_journal_insert_seconds_bucket[5m]))) > 0.5
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The inserts of {{ $labels.instance }} are nearing their limit of 2 seconds."
          runbook: docs/monitoring.md#pehrajournalslow

      - alert: PehraRecordsSpooled
        expr: pehra_journal_spool_bytes > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Some records exist only on the disk of {{ $labels.instance }}."
          runbook: docs/monitoring.md#pehrarecordsspooled

      - alert: PehraJournalManyParts
        expr: max(pehra_journal_parts) > 300
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "ClickHouse's merges are falling behind."
          runbook: docs/monitoring.md#pehrajournalmanyparts

      - alert: PehraDiskLow
        expr: pehra_data_folder_free_bytes < 5e9
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The data folder of {{ $labels.instance }} has under 5 GB left."
          runbook: docs/monitoring.md#pehradisklow
