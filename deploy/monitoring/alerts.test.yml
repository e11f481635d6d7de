# Run with: promtool test rules alerts.test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: ConclaveNoGateway fires
    interval: 1m
    input_series:
      - { series: 'conclave_info{role="gateway"}', values: 1x9 stale }
      - { series: 'conclave_info{role="worker"}', values: 1x30 }
    alert_rule_test:
      - eval_time: 16m
        alertname: ConclaveNoGateway
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: No gateway is running, so no review begins.
              runbook: docs/runbook.md#conclavenogateway
  - name: ConclaveNoGateway is quiet during a restart
    interval: 1m
    input_series:
      - { series: 'conclave_info{role="gateway"}', values: 1x9 stale _ _ 1x20 }
    alert_rule_test:
      - { eval_time: 12m, alertname: ConclaveNoGateway, exp_alerts: [] }
  - name: ConclaveNoGateway is quiet with serve
    interval: 1m
    input_series:
      - { series: 'conclave_info{role="serve"}', values: 1x30 }
    alert_rule_test:
      - { eval_time: 30m, alertname: ConclaveNoGateway, exp_alerts: [] }

  - name: ConclaveNoAggregator fires
    interval: 1m
    input_series:
      - { series: 'conclave_info{role="gateway"}', values: 1x30 }
    alert_rule_test:
      - eval_time: 6m
        alertname: ConclaveNoAggregator
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: No aggregator is running, so no job starts.
              runbook: docs/runbook.md#conclavenoaggregator
  - name: ConclaveNoAggregator is quiet while one of two is left
    interval: 1m
    input_series:
      - { series: 'conclave_info{role="aggregator",instance="a"}', values: 1 stale }
      - { series: 'conclave_info{role="aggregator",instance="b"}', values: 1x30 }
    alert_rule_test:
      - { eval_time: 30m, alertname: ConclaveNoAggregator, exp_alerts: [] }
  - name: ConclaveNoAggregator is quiet with serve
    interval: 1m
    input_series:
      - { series: 'conclave_info{role="serve"}', values: 1x30 }
    alert_rule_test:
      - { eval_time: 30m, alertname: ConclaveNoAggregator, exp_alerts: [] }

  - name: ConclaveNoWorker fires
    interval: 1m
    input_series:
      - { series: 'conclave_jobs{state="offered",lane="normal",instance="a"}', values: 4x30 }
      - { series: 'conclave_jobs{state="leased",lane="normal",instance="a"}', values: 0x30 }
      - { series: 'conclave_job_attempts_total', values: 7x30 }
    alert_rule_test:
      - eval_time: 11m
        alertname: ConclaveNoWorker
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: Jobs are on offer, and no worker takes them.
              runbook: docs/runbook.md#conclavenoworker
  - name: ConclaveNoWorker is quiet while a job runs
    interval: 1m
    input_series:
      - { series: 'conclave_jobs{state="offered",lane="normal",instance="a"}', values: 4x30 }
      - { series: 'conclave_jobs{state="leased",lane="normal",instance="a"}', values: 1x30 }
    alert_rule_test:
      - { eval_time: 30m, alertname: ConclaveNoWorker, exp_alerts: [] }
  - name: ConclaveNoWorker is quiet with no work
    interval: 1m
    input_series:
      - { series: 'conclave_jobs{state="offered",lane="normal",instance="a"}', values: 0x30 }
      - { series: 'conclave_jobs{state="leased",lane="normal",instance="a"}', values: 0x30 }
    alert_rule_test:
      - { eval_time: 30m, alertname: ConclaveNoWorker, exp_alerts: [] }
  - name: ConclaveNoWorker is quiet while jobs end between scrapes
    interval: 1m
    input_series:
      - { series: 'conclave_jobs{state="offered",lane="normal",instance="a"}', values: 4x30 }
      - { series: 'conclave_jobs{state="leased",lane="normal",instance="a"}', values: 0x30 }
      - { series: 'conclave_job_attempts_total', values: 0+5x30 }
    alert_rule_test:
      - { eval_time: 30m, alertname: ConclaveNoWorker, exp_alerts: [] }

  - name: ConclaveStoreDown fires
    interval: 1m
    input_series:
      - { series: 'conclave_store_up{instance="a"}', values: 1 0x10 }
      - { series: 'conclave_store_up{instance="b"}', values: 1x11 }
    alert_rule_test:
      - eval_time: 4m
        alertname: ConclaveStoreDown
        exp_alerts:
          - exp_labels: { severity: critical, instance: a }
            exp_annotations:
              summary: a cannot read the database.
              runbook: docs/runbook.md#conclavestoredown
  - name: ConclaveStoreDown is quiet for one slow scrape
    interval: 1m
    input_series:
      - { series: 'conclave_store_up', values: 1 0 1 1 0 1 }
    alert_rule_test:
      - { eval_time: 4m, alertname: ConclaveStoreDown, exp_alerts: [] }

  - name: ConclavePolicyBroken fires
    interval: 1m
    input_series:
      - { series: 'conclave_policy_valid{instance="a"}', values: 1 0x5 }
      - { series: 'conclave_policy_valid{instance="b"}', values: 1x6 }
    alert_rule_test:
      - eval_time: 3m
        alertname: ConclavePolicyBroken
        exp_alerts:
          - exp_labels: { severity: critical, instance: a }
            exp_annotations:
              summary: a cannot load the policy.
              runbook: docs/runbook.md#conclavepolicybroken
  - name: ConclavePolicyBroken is quiet for a slip that is mended at once
    interval: 1m
    input_series:
      - { series: 'conclave_policy_valid', values: 1 0 1 1 }
    alert_rule_test:
      - { eval_time: 2m, alertname: ConclavePolicyBroken, exp_alerts: [] }

  - name: ConclaveRoleNotReady fires
    interval: 1m
    input_series:
      - { series: 'conclave_ready{instance="a"}', values: 0x10 }
    alert_rule_test:
      - eval_time: 6m
        alertname: ConclaveRoleNotReady
        exp_alerts:
          - exp_labels: { severity: warning, instance: a }
            exp_annotations:
              summary: a is not ready.
              runbook: docs/runbook.md#conclaverolenotready
  - name: ConclaveRoleNotReady is quiet during a drain
    interval: 1m
    input_series:
      - { series: 'conclave_ready', values: 1 0 0 0 stale }
    alert_rule_test:
      - { eval_time: 3m, alertname: ConclaveRoleNotReady, exp_alerts: [] }

  - name: ConclaveBacklogOld fires for normal
    interval: 1m
    input_series:
      - { series: 'conclave_oldest_job_age_seconds{state="waiting",lane="normal"}', values: 0+60x30 }
    alert_rule_test:
      - eval_time: 17m
        alertname: ConclaveBacklogOld
        exp_alerts:
          - exp_labels: { severity: warning, lane: normal }
            exp_annotations:
              summary: Work has waited too long in the normal lane.
              runbook: docs/runbook.md#conclavebacklogold

  - name: ConclaveBacklogOld fires for interactive
    interval: 1m
    input_series:
      - { series: 'conclave_oldest_review_age_seconds{state="queued",lane="interactive"}', values: 0+60x30 }
    alert_rule_test:
      - eval_time: 17m
        alertname: ConclaveBacklogOld
        exp_alerts:
          - exp_labels: { severity: warning, lane: interactive }
            exp_annotations:
              summary: Work has waited too long in the interactive lane.
              runbook: docs/runbook.md#conclavebacklogold

  - name: ConclaveBacklogOld fires for bulk
    interval: 1m
    input_series:
      - { series: 'conclave_oldest_job_age_seconds{state="waiting",lane="bulk"}', values: 3000+60x30 }
    alert_rule_test:
      - eval_time: 17m
        alertname: ConclaveBacklogOld
        exp_alerts:
          - exp_labels: { severity: warning, lane: bulk }
            exp_annotations:
              summary: Work has waited too long in the bulk lane.
              runbook: docs/runbook.md#conclavebacklogold
  - name: ConclaveBacklogOld is quiet for bulk work under an hour old, a long job or a held review
    interval: 1m
    input_series:
      - { series: 'conclave_oldest_job_age_seconds{state="waiting",lane="bulk"}', values: 0+60x50 }
      - { series: 'conclave_oldest_job_age_seconds{state="leased",lane="normal"}', values: 0+60x50 }
      - { series: 'conclave_oldest_review_age_seconds{state="held",lane="normal"}', values: 0+60x50 }
    alert_rule_test:
      - { eval_time: 50m, alertname: ConclaveBacklogOld, exp_alerts: [] }
  - name: ConclaveBacklogOld is quiet for a short wait
    interval: 1m
    input_series:
      - { series: 'conclave_oldest_job_age_seconds{state="waiting",lane="normal"}', values: 590x30 }
    alert_rule_test:
      - { eval_time: 30m, alertname: ConclaveBacklogOld, exp_alerts: [] }

  - name: ConclaveBacklogFull fires
    interval: 1m
    input_series:
      - { series: 'conclave_reviews_refused_total', values: 0x5 1x20 }
    alert_rule_test:
      - eval_time: 7m
        alertname: ConclaveBacklogFull
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: The backlog is full, and reviews are being refused.
              runbook: docs/runbook.md#conclavebacklogfull
  - name: ConclaveBacklogFull is quiet once the refusals are over
    interval: 1m
    input_series:
      - { series: 'conclave_reviews_refused_total', values: 0x5 1x20 }
    alert_rule_test:
      - { eval_time: 20m, alertname: ConclaveBacklogFull, exp_alerts: [] }

  - name: ConclaveReviewsIncomplete fires
    interval: 1m
    input_series:
      - { series: 'conclave_reviews_concluded_total{outcome="failed"}', values: 0+1x30 }
      - { series: 'conclave_reviews_concluded_total{outcome="partial"}', values: 0+1x30 }
      - { series: 'conclave_reviews_concluded_total{outcome="complete"}', values: 0+7x30 }
    alert_rule_test:
      - eval_time: 30m
        alertname: ConclaveReviewsIncomplete
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: More than a fifth of the reviews fail or are partial.
              runbook: docs/runbook.md#conclavereviewsincomplete
  - name: ConclaveReviewsIncomplete is quiet under a fifth
    interval: 1m
    input_series:
      - { series: 'conclave_reviews_concluded_total{outcome="failed"}', values: 0+2x30 }
      - { series: 'conclave_reviews_concluded_total{outcome="complete"}', values: 0+9x30 }
      - { series: 'conclave_reviews_concluded_total{outcome="stopped"}', values: 0+9x30 }
    alert_rule_test:
      - { eval_time: 30m, alertname: ConclaveReviewsIncomplete, exp_alerts: [] }
  - name: ConclaveReviewsIncomplete is quiet for a lone failure
    interval: 1m
    input_series:
      - { series: 'conclave_reviews_concluded_total{outcome="failed"}', values: 0x9 1x20 }
      - { series: 'conclave_reviews_concluded_total{outcome="complete"}', values: 0x30 }
    alert_rule_test:
      - { eval_time: 30m, alertname: ConclaveReviewsIncomplete, exp_alerts: [] }

  - name: ConclaveJobsDead fires
    interval: 1m
    input_series:
      - { series: 'conclave_last_dead_job_timestamp_seconds', values: 0x4 300x40 }
    alert_rule_test:
      - eval_time: 6m
        alertname: ConclaveJobsDead
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: A job has failed for good in the last half hour.
              runbook: docs/runbook.md#conclavejobsdead
  - name: ConclaveJobsDead is quiet for an old one
    interval: 1m
    input_series:
      - { series: 'conclave_last_dead_job_timestamp_seconds', values: 0x4 300x40 }
    alert_rule_test:
      - { eval_time: 36m, alertname: ConclaveJobsDead, exp_alerts: [] }
  - name: ConclaveJobsDead is quiet with none
    interval: 1m
    input_series:
      - { series: 'conclave_last_dead_job_timestamp_seconds', values: 0x10 }
    alert_rule_test:
      - { eval_time: 10m, alertname: ConclaveJobsDead, exp_alerts: [] }

  - name: ConclaveWorkersLost fires
    interval: 1m
    input_series:
      - { series: 'conclave_job_attempts_total{outcome="lost"}', values: 0+1x30 }
    alert_rule_test:
      - eval_time: 20m
        alertname: ConclaveWorkersLost
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: Workers keep going silent with jobs in hand.
              runbook: docs/runbook.md#conclaveworkerslost
  - name: ConclaveWorkersLost is quiet for one crash
    interval: 1m
    input_series:
      - { series: 'conclave_job_attempts_total{outcome="lost"}', values: 0 8x30 }
      - { series: 'conclave_job_attempts_total{outcome="done"}', values: 0+9x30 }
    alert_rule_test:
      - { eval_time: 17m, alertname: ConclaveWorkersLost, exp_alerts: [] }

  - name: ConclaveModelErrors fires
    interval: 1m
    input_series:
      - { series: 'conclave_model_requests_total{model="big",outcome="failed",instance="a"}', values: 0+2x30 }
      - { series: 'conclave_model_requests_total{model="big",outcome="rate_limited",instance="b"}', values: 0+1x30 }
      - { series: 'conclave_model_requests_total{model="big",outcome="ok",instance="a"}', values: 0+9x30 }
      - { series: 'conclave_model_requests_total{model="small",outcome="ok",instance="a"}', values: 0+99x30 }
    alert_rule_test:
      - eval_time: 20m
        alertname: ConclaveModelErrors
        exp_alerts:
          - exp_labels: { severity: warning, model: big }
            exp_annotations:
              summary: More than a fifth of the requests to big fail.
              runbook: docs/runbook.md#conclavemodelerrors
  - name: ConclaveModelErrors is quiet under a fifth
    interval: 1m
    input_series:
      - { series: 'conclave_model_requests_total{model="big",outcome="failed",instance="a"}', values: 0+1x30 }
      - { series: 'conclave_model_requests_total{model="big",outcome="cancelled",instance="a"}', values: 0+9x30 }
      - { series: 'conclave_model_requests_total{model="big",outcome="ok",instance="a"}', values: 0+9x30 }
    alert_rule_test:
      - { eval_time: 30m, alertname: ConclaveModelErrors, exp_alerts: [] }
  - name: ConclaveModelErrors is quiet with no requests
    interval: 1m
    input_series:
      - { series: 'conclave_model_requests_total{model="big",outcome="failed",instance="a"}', values: 5x30 }
      - { series: 'conclave_model_requests_total{model="big",outcome="ok",instance="a"}', values: 0x30 }
    alert_rule_test:
      - { eval_time: 30m, alertname: ConclaveModelErrors, exp_alerts: [] }

  - name: ConclaveBreakerOpen fires
    interval: 1m
    input_series:
      - { series: 'conclave_model_breaker_open{model="big",instance="a"}', values: 1x10 }
      - { series: 'conclave_model_breaker_open{model="big",instance="b"}', values: 0x10 }
    alert_rule_test:
      - eval_time: 6m
        alertname: ConclaveBreakerOpen
        exp_alerts:
          - exp_labels: { severity: warning, model: big }
            exp_annotations:
              summary: A worker passes big over, since it keeps failing.
              runbook: docs/runbook.md#conclavebreakeropen
  - name: ConclaveBreakerOpen is quiet for a short outage
    interval: 1m
    input_series:
      - { series: 'conclave_model_breaker_open{model="big"}', values: 0 1 1 1 0x10 }
    alert_rule_test:
      - { eval_time: 3m, alertname: ConclaveBreakerOpen, exp_alerts: [] }

  - name: ConclaveBudgetNearlySpent fires
    interval: 1m
    input_series:
      - { series: 'conclave_budget_used_ratio{budget="repository_day",instance="a"}', values: 0.5 0.8 }
      - { series: 'conclave_budget_used_ratio{budget="repository_day",instance="b"}', values: 0.5 0.8 }
    alert_rule_test:
      - eval_time: 1m
        alertname: ConclaveBudgetNearlySpent
        exp_alerts:
          - exp_labels: { severity: warning, budget: repository_day }
            exp_annotations:
              summary: A budget of the kind repository_day is at 80% or more.
              runbook: docs/runbook.md#conclavebudgetnearlyspent
  - name: ConclaveBudgetNearlySpent is quiet just under 80%
    interval: 1m
    input_series:
      - { series: 'conclave_budget_used_ratio{budget="repository_day",instance="a"}', values: 0.799x10 }
      - { series: 'conclave_budget_used_ratio{budget="repository_day",instance="b"}', values: 0.799x10 }
    alert_rule_test:
      - { eval_time: 10m, alertname: ConclaveBudgetNearlySpent, exp_alerts: [] }

  - name: ConclavePostsStuck fires
    interval: 1m
    input_series:
      - { series: 'conclave_oldest_review_age_seconds{state="posting",lane="normal"}', values: 0+60x20 }
    alert_rule_test:
      - eval_time: 16m
        alertname: ConclavePostsStuck
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: A review has waited over 15 minutes to be posted.
              runbook: docs/runbook.md#conclavepostsstuck
  - name: ConclavePostsStuck is quiet before 15 minutes, and for a held review
    interval: 1m
    input_series:
      - { series: 'conclave_oldest_review_age_seconds{state="posting",lane="normal"}', values: 0+60x20 }
      - { series: 'conclave_oldest_review_age_seconds{state="held",lane="normal"}', values: 9000+60x20 }
    alert_rule_test:
      - { eval_time: 15m, alertname: ConclavePostsStuck, exp_alerts: [] }

  - name: ConclavePostsRefused fires
    interval: 1m
    input_series:
      - { series: 'conclave_posts_total{outcome="refused"}', values: 0x5 1x10 }
    alert_rule_test:
      - eval_time: 7m
        alertname: ConclavePostsRefused
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: A forge has refused a review.
              runbook: docs/runbook.md#conclavepostsrefused
  - name: ConclavePostsRefused is quiet after a restart
    interval: 1m
    input_series:
      - { series: 'conclave_posts_total{outcome="refused"}', values: 3x5 0x10 }
      - { series: 'conclave_posts_total{outcome="posted"}', values: 0+1x15 }
    alert_rule_test:
      - { eval_time: 15m, alertname: ConclavePostsRefused, exp_alerts: [] }

  - name: ConclaveErrandsFailing fires
    interval: 1m
    input_series:
      - { series: 'conclave_errands_failing{kind="slack"}', values: 2x20 }
      - { series: 'conclave_errands_failing{kind="post"}', values: 0x20 }
    alert_rule_test:
      - eval_time: 16m
        alertname: ConclaveErrandsFailing
        exp_alerts:
          - exp_labels: { severity: warning, kind: slack }
            exp_annotations:
              summary: Errands of the kind slack keep failing.
              runbook: docs/runbook.md#conclaveerrandsfailing
  - name: ConclaveErrandsFailing is quiet when a later try works
    interval: 1m
    input_series:
      - { series: 'conclave_errands_failing{kind="slack"}', values: 1x9 0 1x9 }
    alert_rule_test:
      - { eval_time: 19m, alertname: ConclaveErrandsFailing, exp_alerts: [] }

  - name: ConclaveForgeQuotaLow fires for github
    interval: 1m
    input_series:
      - { series: 'conclave_forge_quota_remaining_ratio{forge="github",instance="a"}', values: 0.09x10 }
      - { series: 'conclave_forge_quota_remaining_ratio{forge="github",instance="b"}', values: 1x10 }
    alert_rule_test:
      - eval_time: 6m
        alertname: ConclaveForgeQuotaLow
        exp_alerts:
          - exp_labels: { severity: warning, forge: github }
            exp_annotations:
              summary: A quota at github is nearly or wholly used.
              runbook: docs/runbook.md#conclaveforgequotalow

  - name: ConclaveForgeQuotaLow fires for gitea
    interval: 1m
    input_series:
      - { series: 'conclave_forge_limited_credentials{forge="gitea"}', values: 1x10 }
    alert_rule_test:
      - eval_time: 6m
        alertname: ConclaveForgeQuotaLow
        exp_alerts:
          - exp_labels: { severity: warning, forge: gitea }
            exp_annotations:
              summary: A quota at gitea is nearly or wholly used.
              runbook: docs/runbook.md#conclaveforgequotalow
  - name: ConclaveForgeQuotaLow is quiet with a tenth left and a short limit
    interval: 1m
    input_series:
      - { series: 'conclave_forge_quota_remaining_ratio{forge="github"}', values: 0.1x10 }
      - { series: 'conclave_forge_limited_credentials{forge="github"}', values: 0x7 1 1 1 }
    alert_rule_test:
      - { eval_time: 10m, alertname: ConclaveForgeQuotaLow, exp_alerts: [] }

  - name: ConclaveWebhooksRefused fires
    interval: 1m
    input_series:
      - { series: 'conclave_webhooks_total{forge="github",outcome="unsigned"}', values: 0+3x30 }
      - { series: 'conclave_webhooks_total{forge="github",outcome="accepted"}', values: 9x30 }
    alert_rule_test:
      - eval_time: 15m
        alertname: ConclaveWebhooksRefused
        exp_alerts:
          - exp_labels: { severity: warning, forge: github }
            exp_annotations:
              summary: Most webhooks for github are refused.
              runbook: docs/runbook.md#conclavewebhooksrefused
  - name: ConclaveWebhooksRefused is quiet for a few among many
    interval: 1m
    input_series:
      - { series: 'conclave_webhooks_total{forge="github",outcome="unsigned"}', values: 0+1x30 }
      - { series: 'conclave_webhooks_total{forge="github",outcome="ignored"}', values: 0+5x30 }
    alert_rule_test:
      - { eval_time: 30m, alertname: ConclaveWebhooksRefused, exp_alerts: [] }
  - name: ConclaveWebhooksRefused is quiet for a stray request
    interval: 1m
    input_series:
      - { series: 'conclave_webhooks_total{forge="github",outcome="unsigned"}', values: 0x4 1x30 }
      - { series: 'conclave_webhooks_total{forge="github",outcome="accepted"}', values: 0x35 }
    alert_rule_test:
      - { eval_time: 15m, alertname: ConclaveWebhooksRefused, exp_alerts: [] }

  - name: ConclaveMessagesSetAside fires
    interval: 1m
    input_series:
      - { series: 'conclave_queue_messages_set_aside_total', values: 0x5 2x40 }
    alert_rule_test:
      - eval_time: 7m
        alertname: ConclaveMessagesSetAside
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: A message in NATS could not be decoded.
              runbook: docs/runbook.md#conclavemessagessetaside
  - name: ConclaveMessagesSetAside is quiet half an hour later
    interval: 1m
    input_series:
      - { series: 'conclave_queue_messages_set_aside_total', values: 0x5 2x40 }
    alert_rule_test:
      - { eval_time: 40m, alertname: ConclaveMessagesSetAside, exp_alerts: [] }
