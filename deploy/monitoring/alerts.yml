# Alert rules for Prometheus. They expect one installation of Conclave, with every role scraped.
groups:
  - name: conclave
    rules:
      - alert: ConclaveNoGateway
        expr: absent(conclave_info{role=~"gateway|serve"})
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No gateway is running, so no review begins.
          runbook: docs/runbook.md#conclavenogateway

      - alert: ConclaveNoAggregator
        expr: absent(conclave_info{role=~"aggregator|serve"})
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No aggregator is running, so no job starts.
          runbook: docs/runbook.md#conclavenoaggregator

      - alert: ConclaveNoWorker
        expr: |
          max(conclave_jobs{state="offered"}) > 0 and max(conclave_jobs{state="leased"}) == 0
          unless sum(increase(conclave_job_attempts_total[5m])) > 0
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: Jobs are on offer, and no worker takes them.
          runbook: docs/runbook.md#conclavenoworker

      - alert: ConclaveStoreDown
        expr: conclave_store_up == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot read the database."
          runbook: docs/runbook.md#conclavestoredown

      - alert: ConclavePolicyBroken
        expr: conclave_policy_valid == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot load the policy."
          runbook: docs/runbook.md#conclavepolicybroken

      - alert: ConclaveRoleNotReady
        expr: conclave_ready == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} is not ready."
          runbook: docs/runbook.md#conclaverolenotready

      - alert: ConclaveBacklogOld
        expr: |
          max by (lane) (
            conclave_oldest_job_age_seconds{state=~"waiting|offered",lane!="bulk"}
            or conclave_oldest_review_age_seconds{state=~"queued|planning",lane!="bulk"}
            or conclave_oldest_job_age_seconds{state=~"waiting|offered",lane="bulk"} / 6
            or conclave_oldest_review_age_seconds{state=~"queued|planning",lane="bulk"} / 6
          ) > 600
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Work has waited too long in the {{ $labels.lane }} lane.
          runbook: docs/runbook.md#conclavebacklogold

      - alert: ConclaveBacklogFull
        expr: sum(increase(conclave_reviews_refused_total[10m])) > 0
        labels: { severity: critical }
        annotations:
          summary: The backlog is full, and reviews are being refused.
          runbook: docs/runbook.md#conclavebacklogfull

      - alert: ConclaveReviewsIncomplete
        expr: |
          sum(increase(conclave_reviews_concluded_total{outcome=~"failed|partial"}[30m])) >= 3
          and sum(increase(conclave_reviews_concluded_total{outcome=~"failed|partial"}[30m]))
            > sum(increase(conclave_reviews_concluded_total{outcome="complete"}[30m])) / 4
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: More than a fifth of the reviews fail or are partial.
          runbook: docs/runbook.md#conclavereviewsincomplete

      - alert: ConclaveJobsDead
        expr: time() - max(conclave_last_dead_job_timestamp_seconds > 0) < 1800
        labels: { severity: warning }
        annotations:
          summary: A job has failed for good in the last half hour.
          runbook: docs/runbook.md#conclavejobsdead

      - alert: ConclaveWorkersLost
        expr: sum(increase(conclave_job_attempts_total{outcome="lost"}[10m])) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Workers keep going silent with jobs in hand.
          runbook: docs/runbook.md#conclaveworkerslost

      - alert: ConclaveModelErrors
        expr: |
          sum by (model) (rate(conclave_model_requests_total{outcome!~"ok|cancelled"}[5m]))
            / sum by (model) (rate(conclave_model_requests_total{outcome!="cancelled"}[5m])) > 0.2
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: More than a fifth of the requests to {{ $labels.model }} fail.
          runbook: docs/runbook.md#conclavemodelerrors

      - alert: ConclaveBreakerOpen
        expr: max by (model) (conclave_model_breaker_open) == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: A worker passes {{ $labels.model }} over, since it keeps failing.
          runbook: docs/runbook.md#conclavebreakeropen

      - alert: ConclaveBudgetNearlySpent
        expr: max by (budget) (conclave_budget_used_ratio) >= 0.8
        labels: { severity: warning }
        annotations:
          summary: A budget of the kind {{ $labels.budget }} is at 80% or more.
          runbook: docs/runbook.md#conclavebudgetnearlyspent

      - alert: ConclavePostsStuck
        expr: max(conclave_oldest_review_age_seconds{state="posting"}) > 900
        labels: { severity: critical }
        annotations:
          summary: A review has waited over 15 minutes to be posted.
          runbook: docs/runbook.md#conclavepostsstuck

      - alert: ConclavePostsRefused
        expr: sum(increase(conclave_posts_total{outcome="refused"}[30m])) > 0
        labels: { severity: warning }
        annotations:
          summary: A forge has refused a review.
          runbook: docs/runbook.md#conclavepostsrefused

      - alert: ConclaveErrandsFailing
        expr: max by (kind) (conclave_errands_failing) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Errands of the kind {{ $labels.kind }} keep failing.
          runbook: docs/runbook.md#conclaveerrandsfailing

      - alert: ConclaveForgeQuotaLow
        expr: |
          min by (forge) (conclave_forge_quota_remaining_ratio) < 0.1
          or max by (forge) (conclave_forge_limited_credentials) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: A quota at {{ $labels.forge }} is nearly or wholly used.
          runbook: docs/runbook.md#conclaveforgequotalow

      - alert: ConclaveWebhooksRefused
        expr: |
          sum by (forge) (rate(conclave_webhooks_total{outcome!~"accepted|ignored"}[10m]))
            / sum by (forge) (rate(conclave_webhooks_total[10m])) > 0.5
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Most webhooks for {{ $labels.forge }} are refused.
          runbook: docs/runbook.md#conclavewebhooksrefused

      - alert: ConclaveMessagesSetAside
        expr: sum(increase(conclave_queue_messages_set_aside_total[30m])) > 0
        labels: { severity: warning }
        annotations:
          summary: A message in NATS could not be decoded.
          runbook: docs/runbook.md#conclavemessagessetaside
