# The workers of one consumer group share a `job` label, and so do the servers behind one address.
# Its value does not matter.
groups:
  - name: tactful-flow
    rules:
      # A partition counts once while it moves between workers, and a rebalance leaves no gap.
      - record: job:tactful_consumer_lag_records:sum
        expr: sum by (job) (max by (job, partition) (max_over_time(tactful_consumer_lag_records[1m])))

      # A worker that is gone exports nothing, so the jobs of the last day stand in for it.
      # With no such job, there should be a worker unless this is a site with only servers.
      - alert: TactfulDown
        expr: |
          (
            group by (job) (last_over_time(tactful_assigned_partitions[1d]))
            unless sum by (job) (tactful_assigned_partitions) > 0
          )
          or on () (absent(tactful_assigned_partitions) and absent(tactful_http_connections))
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: No worker holds a partition, so no post is being labelled.
          runbook: docs/operations.md#tactfuldown

      # Ranges, because a stalled worker exits, and the gap would restart the `for` clock.
      - alert: TactfulStalled
        expr: |
          max by (job, instance) (max_over_time(tactful_consumer_lag_records[3m])) > 0
          unless on (job, instance) increase(tactful_records_total[3m]) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has records waiting and finishes none."
          runbook: docs/operations.md#tactfulstalled

      - alert: TactfulRestarting
        expr: max by (job, instance) (changes(tactful_process_start_time_seconds[15m])) >= 3
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} restarted {{ $value }} times in 15 minutes."
          runbook: docs/operations.md#tactfulrestarting

      # Backlog in seconds of work: it suits any rate, and does not trust producers' timestamps.
      - alert: TactfulFallingBehind
        expr: |
          max by (job) (
            sum by (job, instance) (max_over_time(tactful_consumer_lag_records[1m]))
            / (sum by (job, instance) (rate(tactful_records_total[5m])) > 0)
          ) > 120
          and predict_linear(job:tactful_consumer_lag_records:sum[10m], 3600) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: >-
            A worker has {{ $value | humanizeDuration }} of work waiting,
            and the lag will not clear within an hour.
          runbook: docs/operations.md#tactfulfallingbehind

      # The count usually jumps before a new process is first scraped, which `increase` misses.
      - alert: TactfulRecordsExpired
        expr: |
          sum by (job) (increase(tactful_expired_records_total[15m])) > 0
          or sum by (job) (tactful_expired_records_total unless tactful_expired_records_total offset 15m) > 0
        labels: {severity: critical}
        annotations:
          summary: Kafka deleted posts before they were labelled.
          runbook: docs/operations.md#tactfulrecordsexpired

  - name: tactful-dead-letters
    rules:
      # Absent below ten dead letters: a share of a handful of records means nothing.
      # Skips are left out, or the other events of a shared topic would hide a flood.
      - record: job:tactful_dead_letters:share10m
        expr: |
          (sum by (job) (increase(tactful_dead_letters_total[10m])) >= 10)
          / (sum by (job) (increase(tactful_records_total[10m])) - sum by (job) (increase(tactful_skips_total[10m])))

      - alert: TactfulDeadLetters
        expr: job:tactful_dead_letters:share10m > 0.01 <= 0.25
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of records are dead letters."
          runbook: docs/operations.md#tactfuldeadletters

      - alert: TactfulDeadLetterFlood
        expr: job:tactful_dead_letters:share10m > 0.25
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of records are dead letters."
          runbook: docs/operations.md#tactfuldeadletterflood

  - name: tactful-policy
    rules:
      - alert: TactfulPolicyBroken
        expr: max by (job) (tactful_policy_broken) > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: The policy file cannot be used, so the policy before it is still in force.
          runbook: docs/operations.md#tactfulpolicybroken

  - name: tactful-server
    rules:
      - alert: TactfulServerDown
        expr: |
          group by (job) (last_over_time(tactful_http_connections[1d]))
          unless group by (job) (tactful_http_connections)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No server is up, so no post is being checked.
          runbook: docs/operations.md#tactfulserverdown

      - alert: TactfulServerErrors
        expr: sum by (job) (rate(tactful_http_requests_total{code=~"5.."}[2m])) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The server keeps failing requests.
          runbook: docs/operations.md#tactfulservererrors

      - alert: TactfulServerOverloaded
        expr: |
          sum by (job) (rate(tactful_http_requests_total{code="429"}[2m]))
          / sum by (job) (rate(tactful_http_requests_total[2m])) > 0.01
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of requests are refused with 429."
          runbook: docs/operations.md#tactfulserveroverloaded

      - alert: TactfulServerSlow
        expr: histogram_quantile(0.99, sum by (job, le) (rate(tactful_http_request_seconds_bucket[5m]))) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: One request in a hundred takes over 250 ms.
          runbook: docs/operations.md#tactfulserverslow

  - name: tactful-labels
    interval: 1m
    rules:
      - record: job_language:tactful_scored_posts:increase1h
        expr: sum by (job, language) (increase(tactful_posts_total{status="scored"}[1h]))

      - record: job_language:tactful_off_posts:share1h
        expr: |
          sum by (job, language) (increase(tactful_posts_total{label="OFF"}[1h]))
          / (job_language:tactful_scored_posts:increase1h >= 100)

      - record: job_language:tactful_off_posts:share_day_before
        expr: |
          sum by (job, language) (increase(tactful_posts_total{label="OFF"}[1d] offset 1h))
          / (sum by (job, language) (increase(tactful_posts_total{status="scored"}[1d] offset 1h)) >= 1000)

      # The shift has to be large (a factor of 1.5) and beyond chance (five standard errors).
      # The floor on the variance keeps a few OFF posts from counting where there were none.
      - alert: TactfulOffRateShift
        expr: |
          (
            job_language:tactful_off_posts:share1h > job_language:tactful_off_posts:share_day_before * 1.5
            or
            job_language:tactful_off_posts:share1h < job_language:tactful_off_posts:share_day_before / 1.5
          )
          and
          abs(job_language:tactful_off_posts:share1h - job_language:tactful_off_posts:share_day_before)
          > 5 * sqrt(
            clamp_min(
              job_language:tactful_off_posts:share_day_before * (1 - job_language:tactful_off_posts:share_day_before),
              0.02
            )
            / job_language:tactful_scored_posts:increase1h
          )
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: >-
            The OFF rate of {{ $labels.language }} is {{ $value | humanizePercentage }} over the last hour,
            far from that of the day before.
          runbook: docs/operations.md#tactfuloffrateshift
