# Run with `promtool test rules alerts_test.yml`.
rule_files:
  - alerts.yml

tests:
  - name: PehraAllDown fires
    interval: 1m
    input_series:
      - {series: 'up{job="pehra",instance="a"}', values: 0+0x20}
    alert_rule_test:
      - alertname: PehraAllDown
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: "No gateway process answers a scrape."
              runbook: docs/monitoring.md#pehraalldown
  - name: PehraAllDown stays quiet
    interval: 1m
    input_series:
      - {series: 'up{job="pehra",instance="a"}', values: 1+0x20}
    alert_rule_test:
      - {alertname: PehraAllDown, eval_time: 10m, exp_alerts: []}

  - name: PehraProcessDown fires
    interval: 1m
    input_series:
      - {series: 'up{job="pehra",instance="a"}', values: 0+0x20}
    alert_rule_test:
      - alertname: PehraProcessDown
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, job: pehra}
            exp_annotations:
              summary: "a does not answer a scrape."
              runbook: docs/monitoring.md#pehraprocessdown
  - name: PehraProcessDown stays quiet
    interval: 1m
    input_series:
      - {series: 'up{job="pehra",instance="a"}', values: 1+0x20}
    alert_rule_test:
      - {alertname: PehraProcessDown, eval_time: 10m, exp_alerts: []}

  - name: PehraPartNotReady fires
    interval: 1m
    input_series:
      - {series: 'pehra_part_ready{instance="a",part="redis"}', values: 0+0x20}
    alert_rule_test:
      - alertname: PehraPartNotReady
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a, part: redis}
            exp_annotations:
              summary: "a cannot rely on redis."
              runbook: docs/monitoring.md#pehrapartnotready
  - name: PehraPartNotReady stays quiet
    interval: 1m
    input_series:
      - {series: 'pehra_part_ready{instance="a",part="redis"}', values: 1+0x20}
    alert_rule_test:
      - {alertname: PehraPartNotReady, eval_time: 10m, exp_alerts: []}

  - name: PehraShedding fires
    interval: 1m
    input_series:
      - {series: 'pehra_requests_shed_total{instance="a"}', values: 0+30x20}
    alert_rule_test:
      - alertname: PehraShedding
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: "a keeps turning requests away as overloaded."
              runbook: docs/monitoring.md#pehrashedding
  - name: PehraShedding stays quiet
    interval: 1m
    input_series:
      - {series: 'pehra_requests_shed_total{instance="a"}', values: 7+0x20}
    alert_rule_test:
      - {alertname: PehraShedding, eval_time: 10m, exp_alerts: []}

  - name: PehraLineLong fires
    interval: 1m
    input_series:
      - {series: 'pehra_requests_waiting{instance="a"}', values: 400+0x20}
    alert_rule_test:
      - alertname: PehraLineLong
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: "Requests are waiting long to be decided on a."
              runbook: docs/monitoring.md#pehralinelong
  - name: PehraLineLong stays quiet
    interval: 1m
    input_series:
      - {series: 'pehra_requests_waiting{instance="a"}', values: 20+0x20}
    alert_rule_test:
      - {alertname: PehraLineLong, eval_time: 10m, exp_alerts: []}

  - name: PehraInternalErrors fires
    interval: 1m
    input_series:
      - {series: 'pehra_faults_total{instance="a"}', values: 0+1x20}
    alert_rule_test:
      - alertname: PehraInternalErrors
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: "a met a fault of its own."
              runbook: docs/monitoring.md#pehrainternalerrors
  - name: PehraInternalErrors stays quiet
    interval: 1m
    input_series:
      - {series: 'pehra_faults_total{instance="a"}', values: 7+0x20}
    alert_rule_test:
      - {alertname: PehraInternalErrors, eval_time: 10m, exp_alerts: []}

  - name: PehraOrdersSlow fires
    interval: 1m
    input_series:
      - {series: 'pehra_order_seconds_bucket{instance="a",status="submitted",le="1.0"}', values: 0+0x20}
      - {series: 'pehra_order_seconds_bucket{instance="a",status="submitted",le="2.5"}', values: 0+60x20}
      - {series: 'pehra_order_seconds_bucket{instance="a",status="submitted",le="+Inf"}', values: 0+60x20}
    alert_rule_test:
      - alertname: PehraOrdersSlow
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: "One order in a hundred takes over a second on a."
              runbook: docs/monitoring.md#pehraordersslow
  - name: PehraOrdersSlow stays quiet
    interval: 1m
    input_series:
      - {series: 'pehra_order_seconds_bucket{instance="a",status="submitted",le="1.0"}', values: 0+60x20}
      - {series: 'pehra_order_seconds_bucket{instance="a",status="submitted",le="2.5"}', values: 0+60x20}
      - {series: 'pehra_order_seconds_bucket{instance="a",status="submitted",le="+Inf"}', values: 0+60x20}
    alert_rule_test:
      - {alertname: PehraOrdersSlow, eval_time: 10m, exp_alerts: []}

  - name: PehraEventLoopLagging fires
    interval: 1m
    input_series:
      - {series: 'pehra_event_loop_lag_seconds_bucket{instance="a",le="0.25"}', values: 0+0x20}
      - {series: 'pehra_event_loop_lag_seconds_bucket{instance="a",le="0.5"}', values: 0+60x20}
      - {series: 'pehra_event_loop_lag_seconds_bucket{instance="a",le="+Inf"}', values: 0+60x20}
    alert_rule_test:
      - alertname: PehraEventLoopLagging
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: "a is short of processor time."
              runbook: docs/monitoring.md#pehraeventlooplagging
  - name: PehraEventLoopLagging stays quiet
    interval: 1m
    input_series:
      - {series: 'pehra_event_loop_lag_seconds_bucket{instance="a",le="0.25"}', values: 0+60x20}
      - {series: 'pehra_event_loop_lag_seconds_bucket{instance="a",le="0.5"}', values: 0+60x20}
      - {series: 'pehra_event_loop_lag_seconds_bucket{instance="a",le="+Inf"}', values: 0+60x20}
    alert_rule_test:
      - {alertname: PehraEventLoopLagging, eval_time: 10m, exp_alerts: []}

  - name: PehraManyBadTokens fires
    interval: 1m
    input_series:
      - {series: 'pehra_anonymous_refusals_total{instance="a"}', values: 0+600x20}
    alert_rule_test:
      - alertname: PehraManyBadTokens
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: "a gets many requests without a valid token."
              runbook: docs/monitoring.md#pehramanybadtokens
  - name: PehraManyBadTokens stays quiet
    interval: 1m
    input_series:
      - {series: 'pehra_anonymous_refusals_total{instance="a"}', values: 7+0x20}
    alert_rule_test:
      - {alertname: PehraManyBadTokens, eval_time: 10m, exp_alerts: []}

  - name: PehraOrderUnknown fires
    interval: 1m
    input_series:
      - {series: 'pehra_oldest_unknown_order_seconds{instance="a"}', values: 45+0x20}
    alert_rule_test:
      - alertname: PehraOrderUnknown
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: "An order may or may not be at the broker."
              runbook: docs/monitoring.md#pehraorderunknown
  - name: PehraOrderUnknown stays quiet
    interval: 1m
    input_series:
      - {series: 'pehra_oldest_unknown_order_seconds{instance="a"}', values: 8+0x20}
    alert_rule_test:
      - {alertname: PehraOrderUnknown, eval_time: 10m, exp_alerts: []}

  - name: PehraPositionsDisagree fires
    interval: 1m
    input_series:
      - {series: 'pehra_position_mismatches{instance="a"}', values: 1+0x20}
    alert_rule_test:
      - alertname: PehraPositionsDisagree
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: "The book and the broker disagree on a position."
              runbook: docs/monitoring.md#pehrapositionsdisagree
  - name: PehraPositionsDisagree stays quiet
    interval: 1m
    input_series:
      - {series: 'pehra_position_mismatches{instance="a"}', values: 0+0x20}
    alert_rule_test:
      - {alertname: PehraPositionsDisagree, eval_time: 10m, exp_alerts: []}

  - name: PehraGlobalKill fires
    interval: 1m
    input_series:
      - {series: 'pehra_kills_in_force{instance="a",scope="global",mode="freeze"}', values: 1+0x20}
    alert_rule_test:
      - alertname: PehraGlobalKill
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical, mode: freeze}
            exp_annotations:
              summary: "A kill (freeze) covers the whole firm."
              runbook: docs/monitoring.md#pehraglobalkill
  - name: PehraGlobalKill stays quiet
    interval: 1m
    input_series:
      - {series: 'pehra_kills_in_force{instance="a",scope="client",mode="freeze"}', values: 1+0x20}
    alert_rule_test:
      - {alertname: PehraGlobalKill, eval_time: 10m, exp_alerts: []}

  - name: PehraDeniedForStaleFacts fires
    interval: 1m
    input_series:
      - {series: 'pehra_denials_total{instance="a",code="PRICE_STALE"}', values: 0+5x20}
    alert_rule_test:
      - alertname: PehraDeniedForStaleFacts
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, code: PRICE_STALE}
            exp_annotations:
              summary: "Orders keep being denied as PRICE_STALE."
              runbook: docs/monitoring.md#pehradeniedforstalefacts
  - name: PehraDeniedForStaleFacts stays quiet
    interval: 1m
    input_series:
      - {series: 'pehra_denials_total{instance="a",code="PRICE_STALE"}', values: 7+0x20}
    alert_rule_test:
      - {alertname: PehraDeniedForStaleFacts, eval_time: 10m, exp_alerts: []}

  - name: PehraBrokerCutOff fires
    interval: 1m
    input_series:
      - {series: 'pehra_broker_breakers_open{instance="a",broker="kite"}', values: 1+0x20}
    alert_rule_test:
      - alertname: PehraBrokerCutOff
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, broker: kite}
            exp_annotations:
              summary: "Some accounts cannot reach kite."
              runbook: docs/monitoring.md#pehrabrokercutoff
  - name: PehraBrokerCutOff stays quiet
    interval: 1m
    input_series:
      - {series: 'pehra_broker_breakers_open{instance="a",broker="kite"}', values: 0+0x20}
    alert_rule_test:
      - {alertname: PehraBrokerCutOff, eval_time: 10m, exp_alerts: []}

  - name: PehraFeedDown fires
    interval: 1m
    input_series:
      - {series: 'pehra_feed_state{instance="a",broker="kite",state="down"}', values: 1+0x20}
      - {series: 'pehra_requests_total{instance="a"}', values: 9+1x20}
    alert_rule_test:
      - alertname: PehraFeedDown
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, broker: kite}
            exp_annotations:
              summary: "No quotes come from kite, and agents are trading."
              runbook: docs/monitoring.md#pehrafeeddown
  - name: PehraFeedDown stays quiet
    interval: 1m
    input_series:
      - {series: 'pehra_feed_state{instance="a",broker="kite",state="down"}', values: 1+0x20}
      - {series: 'pehra_requests_total{instance="a"}', values: 9+0x20}
    alert_rule_test:
      - {alertname: PehraFeedDown, eval_time: 10m, exp_alerts: []}

  - name: PehraVerificationFailed fires
    interval: 1m
    input_series:
      - {series: 'pehra_verification_ok{instance="a"}', values: 0+0x20}
    alert_rule_test:
      - alertname: PehraVerificationFailed
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations:
              summary: "a found a record that is not as it was written."
              runbook: docs/monitoring.md#pehraverificationfailed
  - name: PehraVerificationFailed stays quiet
    interval: 1m
    input_series:
      - {series: 'pehra_verification_ok{instance="a"}', values: 1+0x20}
    alert_rule_test:
      - {alertname: PehraVerificationFailed, eval_time: 10m, exp_alerts: []}

  - name: PehraCheckpointOverdue fires
    interval: 1m
    input_series:
      - {series: 'pehra_checkpoint_age_seconds{instance="a"}', values: 900+0x20}
      - {series: 'pehra_checkpoint_age_seconds{instance="b"}', values: 700+0x20}
    alert_rule_test:
      - alertname: PehraCheckpointOverdue
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "No process has brought the checkpoints up to date for ten minutes."
              runbook: docs/monitoring.md#pehracheckpointoverdue
  - name: PehraCheckpointOverdue stays quiet
    interval: 1m
    input_series:
      - {series: 'pehra_checkpoint_age_seconds{instance="a"}', values: 900+0x20}
      - {series: 'pehra_checkpoint_age_seconds{instance="b"}', values: 30+0x20}
    alert_rule_test:
      - {alertname: PehraCheckpointOverdue, eval_time: 10m, exp_alerts: []}

  - name: PehraCheckpointCopyFailing fires
    interval: 1m
    input_series:
      - {series: 'pehra_checkpoint_copy_failing{instance="a",to="url"}', values: 1+0x20}
    alert_rule_test:
      - alertname: PehraCheckpointCopyFailing
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, to: url}
            exp_annotations:
              summary: "Checkpoints are not reaching their url."
              runbook: docs/monitoring.md#pehracheckpointcopyfailing
  - name: PehraCheckpointCopyFailing stays quiet
    interval: 1m
    input_series:
      - {series: 'pehra_checkpoint_copy_failing{instance="a",to="url"}', values: 0+0x20}
    alert_rule_test:
      - {alertname: PehraCheckpointCopyFailing, eval_time: 10m, exp_alerts: []}

  - name: PehraJournalSlow fires
    interval: 1m
    input_series:
      - {series: 'pehra_journal_insert_seconds_bucket{instance="a",le="0.5"}', values: 0+0x20}
      - {series: 'pehra_journal_insert_seconds_bucket{instance="a",le="1.0"}', values: 0+60x20}
      - {series: 'pehra_journal_insert_seconds_bucket{instance="a",le="+Inf"}', values: 0+60x20}
    alert_rule_test:
      - alertname: PehraJournalSlow
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: "The inserts of a are nearing their limit of 2 seconds."
              runbook: docs/monitoring.md#pehrajournalslow
  - name: PehraJournalSlow stays quiet
    interval: 1m
    input_series:
      - {series: 'pehra_journal_insert_seconds_bucket{instance="a",le="0.5"}', values: 0+60x20}
      - {series: 'pehra_journal_insert_seconds_bucket{instance="a",le="1.0"}', values: 0+60x20}
      - {series: 'pehra_journal_insert_seconds_bucket{instance="a",le="+Inf"}', values: 0+60x20}
    alert_rule_test:
      - {alertname: PehraJournalSlow, eval_time: 10m, exp_alerts: []}

  - name: PehraRecordsSpooled fires
    interval: 1m
    input_series:
      - {series: 'pehra_journal_spool_bytes{instance="a"}', values: 4096+0x20}
    alert_rule_test:
      - alertname: PehraRecordsSpooled
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: "Some records exist only on the disk of a."
              runbook: docs/monitoring.md#pehrarecordsspooled
  - name: PehraRecordsSpooled stays quiet
    interval: 1m
    input_series:
      - {series: 'pehra_journal_spool_bytes{instance="a"}', values: 0+0x20}
    alert_rule_test:
      - {alertname: PehraRecordsSpooled, eval_time: 10m, exp_alerts: []}

  - name: PehraJournalManyParts fires
    interval: 1m
    input_series:
      - {series: 'pehra_journal_parts{instance="a"}', values: 900+0x20}
    alert_rule_test:
      - alertname: PehraJournalManyParts
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "ClickHouse's merges are falling behind."
              runbook: docs/monitoring.md#pehrajournalmanyparts
  - name: PehraJournalManyParts stays quiet
    interval: 1m
    input_series:
      - {series: 'pehra_journal_parts{instance="a"}', values: 40+0x20}
    alert_rule_test:
      - {alertname: PehraJournalManyParts, eval_time: 10m, exp_alerts: []}

  - name: PehraDiskLow fires
    interval: 1m
    input_series:
      - {series: 'pehra_data_folder_free_bytes{instance="a"}', values: 1000000000+0x20}
    alert_rule_test:
      - alertname: PehraDiskLow
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: "The data folder of a has under 5 GB left."
              runbook: docs/monitoring.md#pehradisklow
  - name: PehraDiskLow stays quiet
    interval: 1m
    input_series:
      - {series: 'pehra_data_folder_free_bytes{instance="a"}', values: 100000000000+0x20}
    alert_rule_test:
      - {alertname: PehraDiskLow, eval_time: 10m, exp_alerts: []}
