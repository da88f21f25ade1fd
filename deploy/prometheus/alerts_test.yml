# promtool test rules deploy/prometheus/alerts_test.yml
# A series has one sample a minute. `0+60x20` counts up by 60 twenty times; `_` is a missed scrape.
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: a busy worker, an idle one and a spare one raise nothing
    interval: 1m
    input_series:
      - {series: 'tactful_assigned_partitions{job="t", instance="busy"}', values: 1x30}
      - {series: 'tactful_consumer_lag_records{job="t", instance="busy", partition="0"}', values: 5000x30}
      - {series: 'tactful_records_total{job="t", instance="busy"}', values: 0+300000x30}
      - {series: 'tactful_dead_letters_total{job="t", instance="busy", reason="invalid_json"}', values: 0+600x30}
      - {series: 'tactful_skips_total{job="t", instance="busy", reason="delete"}', values: 0+600x30}
      - {series: 'tactful_expired_records_total{job="t", instance="busy"}', values: 0x30}
      - {series: 'tactful_policy_broken{job="t", instance="busy"}', values: 0x9 1 0x20}
      - {series: 'tactful_process_start_time_seconds{job="t", instance="busy"}', values: 1x20 2x10}
      - {series: 'tactful_assigned_partitions{job="t", instance="idle"}', values: 1x30}
      # One post, scraped between its verdict and its commit.
      - {series: 'tactful_consumer_lag_records{job="t", instance="idle", partition="1"}', values: 0x9 1 0x19}
      - {series: 'tactful_records_total{job="t", instance="idle"}', values: 0x9 1x20}
      - {series: 'tactful_assigned_partitions{job="t", instance="spare"}', values: 0x30}
      - {series: 'tactful_records_total{job="t", instance="spare"}', values: 0x30}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[30m])', eval_time: 30m, exp_samples: []}

  - name: one group's workers vanish while another group and a server work
    interval: 1m
    input_series:
      - {series: 'tactful_assigned_partitions{job="t", instance="a"}', values: 3x4 stale _x9 3x5}
      - {series: 'tactful_assigned_partitions{job="other", instance="b"}', values: 3x20}
      - {series: 'tactful_http_connections{job="server", instance="c"}', values: 3x20}
    alert_rule_test:
      - {alertname: TactfulDown, eval_time: 7m}
      - alertname: TactfulDown
        eval_time: 9m
        exp_alerts:
          - exp_labels: {job: t, severity: critical}
            exp_annotations: &down
              summary: No worker holds a partition, so no post is being labelled.
              runbook: docs/operations.md#tactfuldown
      - {alertname: TactfulDown, eval_time: 16m}

  - name: a worker keeps starting but never reaches the brokers
    interval: 1m
    input_series:
      - {series: 'tactful_assigned_partitions{job="t", instance="a"}', values: 0 stale 0 stale 0 stale}
    alert_rule_test:
      - alertname: TactfulDown
        eval_time: 5m
        exp_alerts: [{exp_labels: {job: t, severity: critical}, exp_annotations: *down}]

  - name: no worker was ever scraped
    interval: 1m
    input_series:
      - {series: 'up{job="t", instance="a"}', values: 0x5}
    alert_rule_test:
      - alertname: TactfulDown
        eval_time: 5m
        exp_alerts: [{exp_labels: {severity: critical}, exp_annotations: *down}]

  - name: one worker hangs on the same batch after every restart, while another works
    interval: 1m
    input_series:
      - series: 'tactful_consumer_lag_records{job="t", instance="a", partition="0"}'
        values: 10x5 stale 200 stale 400 stale 600 stale 800 stale 1000
      - series: 'tactful_records_total{job="t", instance="a"}'
        values: 0+100x5 stale 0 stale 0 stale 0 stale 0 stale 0
      - series: 'tactful_process_start_time_seconds{job="t", instance="a"}'
        values: 1x5 stale 2 stale 3 stale 4 stale 5 stale 6
      - {series: 'tactful_consumer_lag_records{job="t", instance="b", partition="1"}', values: 10x15}
      - {series: 'tactful_records_total{job="t", instance="b"}', values: 0+100x15}
    alert_rule_test:
      - {alertname: TactfulStalled, eval_time: 7m}
      - alertname: TactfulStalled
        eval_time: 12m
        exp_alerts:
          - exp_labels: {job: t, instance: a, severity: critical}
            exp_annotations:
              summary: a has records waiting and finishes none.
              runbook: docs/operations.md#tactfulstalled
      - {alertname: TactfulRestarting, eval_time: 10m}
      - alertname: TactfulRestarting
        eval_time: 11m
        exp_alerts:
          - exp_labels: {job: t, instance: a, severity: warning}
            exp_annotations:
              summary: a restarted 3 times in 15 minutes.
              runbook: docs/operations.md#tactfulrestarting

  - name: a worker that is scaled away with lag has not stalled
    interval: 1m
    input_series:
      - {series: 'tactful_consumer_lag_records{job="t", instance="a", partition="0"}', values: 500x5 stale}
      - {series: 'tactful_records_total{job="t", instance="a"}', values: 0+6000x5 stale}
    promql_expr_test:
      - expr: count_over_time(ALERTS{alertname="TactfulStalled", alertstate="firing"}[15m])
        eval_time: 15m
        exp_samples: []

  - name: a growing backlog fires, and a larger one that is draining does not
    interval: 1m
    input_series:
      - {series: 'tactful_consumer_lag_records{job="t", instance="a", partition="0"}', values: 0x9 0+3000x20}
      - {series: 'tactful_records_total{job="t", instance="a"}', values: 0+6000x30}
      - {series: 'tactful_consumer_lag_records{job="draining", instance="b", partition="0"}', values: 250000-5000x30}
      - {series: 'tactful_records_total{job="draining", instance="b"}', values: 0+6000x30}
    alert_rule_test:
      - {alertname: TactfulFallingBehind, eval_time: 22m}
      - alertname: TactfulFallingBehind
        eval_time: 30m
        exp_alerts:
          - exp_labels: {job: t, severity: warning}
            exp_annotations:
              summary: A worker has 10m 0s of work waiting, and the lag will not clear within an hour.
              runbook: docs/operations.md#tactfulfallingbehind

  - name: some dead letters warn, a flood pages, and a handful does neither
    interval: 1m
    input_series:
      - {series: 'tactful_records_total{job="some"}', values: 0+1000x20}
      - {series: 'tactful_dead_letters_total{job="some", reason="invalid_json"}', values: 0+20x20}
      - {series: 'tactful_dead_letters_total{job="some", reason="too_large"}', values: 0+30x20}
      - {series: 'tactful_skips_total{job="some", reason="filtered"}', values: 0x20}
      # Most of this topic is other events.
      - {series: 'tactful_records_total{job="flood"}', values: 0+50000x20}
      - {series: 'tactful_skips_total{job="flood", reason="filtered"}', values: 0+49000x20}
      - {series: 'tactful_skips_total{job="handful", reason="filtered"}', values: 0x20}
      - {series: 'tactful_dead_letters_total{job="flood", reason="unknown_shape"}', values: 0+1000x20}
      - {series: 'tactful_records_total{job="handful"}', values: 0x9 3x10}
      - {series: 'tactful_dead_letters_total{job="handful", reason="invalid_json"}', values: 0x9 3x10}
    alert_rule_test:
      - alertname: TactfulDeadLetters
        eval_time: 18m
        exp_alerts:
          - exp_labels: {job: some, severity: warning}
            exp_annotations:
              summary: 5% of records are dead letters.
              runbook: docs/operations.md#tactfuldeadletters
      - alertname: TactfulDeadLetterFlood
        eval_time: 18m
        exp_alerts:
          - exp_labels: {job: flood, severity: critical}
            exp_annotations:
              summary: 100% of records are dead letters.
              runbook: docs/operations.md#tactfuldeadletterflood

  - name: expired records page, even if they were counted before the first scrape
    interval: 1m
    input_series:
      - {series: 'tactful_expired_records_total{job="running", instance="a"}', values: 0x19 900x20}
      - {series: 'tactful_expired_records_total{job="new", instance="b"}', values: _x20 900x20}
    alert_rule_test:
      - {alertname: TactfulRecordsExpired, eval_time: 19m}
      - alertname: TactfulRecordsExpired
        eval_time: 22m
        exp_alerts:
          - exp_labels: {job: running, severity: critical}
            exp_annotations: &expired
              summary: Kafka deleted posts before they were labelled.
              runbook: docs/operations.md#tactfulrecordsexpired
          - {exp_labels: {job: new, severity: critical}, exp_annotations: *expired}
      - {alertname: TactfulRecordsExpired, eval_time: 38m}

  - name: a policy that stays broken on one instance warns until it is mended
    interval: 1m
    input_series:
      - {series: 'tactful_policy_broken{job="t", instance="a"}', values: 0x4 1x4 0x4}
      - {series: 'tactful_policy_broken{job="t", instance="b"}', values: 0x14}
    alert_rule_test:
      - alertname: TactfulPolicyBroken
        eval_time: 7m
        exp_alerts:
          - exp_labels: {job: t, severity: warning}
            exp_annotations:
              summary: The policy file cannot be used, so the policy before it is still in force.
              runbook: docs/operations.md#tactfulpolicybroken
      - {alertname: TactfulPolicyBroken, eval_time: 12m}

  - name: a sound server with no worker raises nothing, even after one error
    interval: 1m
    input_series:
      - {series: 'tactful_http_connections{job="s"}', values: 4x30}
      - {series: 'tactful_http_requests_total{job="s", code="200"}', values: 0+1000x30}
      - {series: 'tactful_http_requests_total{job="s", code="400"}', values: 0+100x30}
      - {series: 'tactful_http_requests_total{job="s", code="429"}', values: 0+5x30}
      - {series: 'tactful_http_requests_total{job="s", code="500"}', values: 0x9 1x20}
      - {series: 'tactful_http_request_seconds_bucket{job="s", le="0.25"}', values: 0+995x30}
      - {series: 'tactful_http_request_seconds_bucket{job="s", le="1.0"}', values: 0+1000x30}
      - {series: 'tactful_http_request_seconds_bucket{job="s", le="+Inf"}', values: 0+1000x30}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[30m])', eval_time: 30m, exp_samples: []}

  - name: a server is overloaded, slow and failing, and then gone
    interval: 1m
    input_series:
      - {series: 'tactful_http_connections{job="s"}', values: 4x15 stale}
      - {series: 'tactful_http_requests_total{job="s", code="200"}', values: 0+900x15}
      - {series: 'tactful_http_requests_total{job="s", code="429"}', values: 0+50x15}
      - {series: 'tactful_http_requests_total{job="s", code="500"}', values: 0+50x15}
      - {series: 'tactful_http_request_seconds_bucket{job="s", le="0.25"}', values: 0+800x15}
      - {series: 'tactful_http_request_seconds_bucket{job="s", le="1.0"}', values: 0+900x15}
      - {series: 'tactful_http_request_seconds_bucket{job="s", le="+Inf"}', values: 0+900x15}
    alert_rule_test:
      - alertname: TactfulServerOverloaded
        eval_time: 14m
        exp_alerts:
          - exp_labels: {job: s, severity: warning}
            exp_annotations:
              summary: 5% of requests are refused with 429.
              runbook: docs/operations.md#tactfulserveroverloaded
      - alertname: TactfulServerSlow
        eval_time: 14m
        exp_alerts:
          - exp_labels: {job: s, severity: warning}
            exp_annotations:
              summary: One request in a hundred takes over 250 ms.
              runbook: docs/operations.md#tactfulserverslow
      - alertname: TactfulServerErrors
        eval_time: 14m
        exp_alerts:
          - exp_labels: {job: s, severity: critical}
            exp_annotations:
              summary: The server keeps failing requests.
              runbook: docs/operations.md#tactfulservererrors
      - {alertname: TactfulServerDown, eval_time: 14m}
      - alertname: TactfulServerDown
        eval_time: 18m
        exp_alerts:
          - exp_labels: {job: s, severity: critical}
            exp_annotations:
              summary: No server is up, so no post is being checked.
              runbook: docs/operations.md#tactfulserverdown

  # Here a sample is ten minutes. Every language is at 10% for four hours, and then:
  - name: a large shift either way fires; more traffic, a slight shift and a small sample do not
    interval: 10m
    input_series:
      # en rises to 30%, and tr falls to nothing.
      - {series: 'tactful_posts_total{job="t", language="en", status="scored", label="OFF"}', values: 0+100x23 2400+300x9}
      - {series: 'tactful_posts_total{job="t", language="en", status="scored", label="NOT"}', values: 0+900x23 21600+700x9}
      - {series: 'tactful_posts_total{job="t", language="tr", status="scored", label="OFF"}', values: 0+100x23 2400x9}
      - {series: 'tactful_posts_total{job="t", language="tr", status="scored", label="NOT"}', values: 0+900x23 21600+1000x9}
      # ar gets ten times the traffic, and el moves to 12%.
      - {series: 'tactful_posts_total{job="t", language="ar", status="scored", label="OFF"}', values: 0+100x23 2400+1000x9}
      - {series: 'tactful_posts_total{job="t", language="ar", status="scored", label="NOT"}', values: 0+900x23 21600+9000x9}
      - {series: 'tactful_posts_total{job="t", language="el", status="scored", label="OFF"}', values: 0+10000x23 240000+12000x9}
      - {series: 'tactful_posts_total{job="t", language="el", status="scored", label="NOT"}', values: 0+90000x23 2160000+88000x9}
      # da doubles, but on 120 posts an hour.
      - {series: 'tactful_posts_total{job="t", language="da", status="scored", label="OFF"}', values: 0+10x23 240+4x9}
      - {series: 'tactful_posts_total{job="t", language="da", status="scored", label="NOT"}', values: 0+90x23 2160+16x9}
    alert_rule_test:
      - {alertname: TactfulOffRateShift, eval_time: 4h}
      - alertname: TactfulOffRateShift
        eval_time: 5h20m
        exp_alerts:
          - exp_labels: {job: t, language: en, severity: warning}
            exp_annotations:
              summary: The OFF rate of en is 30% over the last hour, far from that of the day before.
              runbook: docs/operations.md#tactfuloffrateshift
          - exp_labels: {job: t, language: tr, severity: warning}
            exp_annotations:
              summary: The OFF rate of tr is 0% over the last hour, far from that of the day before.
              runbook: docs/operations.md#tactfuloffrateshift
