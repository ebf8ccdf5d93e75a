# Prometheus alert rules for CAPTF. Each runbook_url is a path in this repository.
# Per-object alerts take the maximum over instances, so that a change of leader does not restart them.
groups:
  - name: captf
    rules:
      - alert: CAPTFJobsFailing
        expr: sum by (kind, op) (increase(captf_jobs_total{op!="destroy", result=~"failed|deadline"}[30m])) > 2.5
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.op }} Jobs of {{ $labels.kind }}s keep failing."
          runbook_url: docs/guides/runbooks.md#captfjobsfailing
      - alert: CAPTFDestroyStuck
        # One failure stays in the window for less than the time that the alert waits.
        expr: sum by (kind) (increase(captf_jobs_total{op="destroy", result=~"failed|deadline"}[75m])) > 0
        for: 80m
        labels: { severity: critical }
        annotations:
          summary: "A {{ $labels.kind }} cannot be destroyed."
          runbook_url: docs/guides/runbooks.md#captfdestroystuck
      - alert: CAPTFApplyOutcomeUnknown
        expr: max by (kind, namespace, name) (captf_apply_outcome_unknown) == 1
        labels: { severity: critical }
        annotations:
          summary: "An apply of {{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} may have made resources that no state lists."
          runbook_url: docs/guides/runbooks.md#captfapplyoutcomeunknown
      - alert: CAPTFStateStoreLagging
        expr: max(captf_state_store_lag_seconds) > 300 or min(captf_state_store_up) == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The TerraformStateStore cannot be used, or lacks recent changes."
          runbook_url: docs/guides/runbooks.md#captfstatestorelagging
      - alert: CAPTFStateUnreadable
        expr: sum by (kind, reason) (increase(captf_state_read_errors_total{reason!="locked"}[30m])) > 0
        labels: { severity: critical }
        annotations:
          summary: "The state of a {{ $labels.kind }} is {{ $labels.reason }}."
          runbook_url: docs/guides/runbooks.md#captfstateunreadable
      - alert: CAPTFStateUnusable
        # An object that waits is looked at, and counted, at least once per --sync-period.
        expr: sum by (kind) (increase(captf_reconcile_op_decisions_total{reason="StateUnusable"}[30m])) > 0
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: "A {{ $labels.kind }} has been unable to use its state for an hour."
          runbook_url: docs/guides/runbooks.md#captfstateunusable
      - alert: CAPTFControlPlaneNotReady
        # This includes an expired kubeconfig. A control plane that is still being created has had no successful apply.
        expr: |
          max by (kind, namespace, name) (captf_ready{kind="TerraformControlPlane"}) == 0
          and on (kind, namespace, name) captf_last_success_timestamp_seconds{op="apply"}
        for: 20m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} is unhealthy, or has no valid kubeconfig."
          runbook_url: docs/guides/runbooks.md#captfcontrolplanenotready
      - alert: CAPTFDriftLasting
        expr: max by (kind, namespace, name) (captf_drift_detected) == 1
        for: 2h
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} has drifted for two hours."
          runbook_url: docs/guides/runbooks.md#captfdriftlasting
      - alert: CAPTFForceUnlocked
        expr: sum by (kind) (increase(captf_lock_force_unlocks_total[1h])) > 0
        labels: { severity: warning }
        annotations:
          summary: "The runner of a {{ $labels.kind }} died while it held the state lock."
          runbook_url: docs/guides/runbooks.md#captfforceunlocked
      - alert: CAPTFQueueSlow
        expr: histogram_quantile(0.9, sum by (le, controller) (rate(workqueue_queue_duration_seconds_bucket{controller=~"terraform.*"}[10m]))) > 30
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "The {{ $labels.controller }} controller takes more than 30 seconds to get to a change."
          runbook_url: docs/guides/runbooks.md#captfqueueslow
      - alert: CAPTFReconcileErrors
        expr: sum by (controller) (rate(controller_runtime_reconcile_errors_total{controller=~"terraform.*"}[10m])) > 0.1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Reconciles of the {{ $labels.controller }} controller keep failing."
          runbook_url: docs/guides/runbooks.md#captfreconcileerrors
      - alert: CAPTFJobSlow
        expr: histogram_quantile(0.9, sum by (le, kind, op) (rate(captf_job_duration_seconds_bucket{result=~"succeeded|failed"}[1h]))) > 1800
        for: 30m
        labels: { severity: info }
        annotations:
          summary: "{{ $labels.op }} Jobs of {{ $labels.kind }}s take more than half an hour."
          runbook_url: docs/guides/runbooks.md#captfjobslow
      - alert: CAPTFJobsSlowToStart
        expr: histogram_quantile(0.9, sum by (le) (rate(captf_job_queue_seconds_bucket[30m]))) > 300
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "Jobs wait more than five minutes for their pods."
          runbook_url: docs/guides/runbooks.md#captfjobsslowtostart
      - alert: CAPTFStateNearLimit
        # JSON compresses about eight times, so 64 MiB unpacked is reached near 8 MiB.
        expr: max by (kind, namespace, name) (captf_state_bytes) > 6 * 1024 * 1024
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "The state of {{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} may be near its limit."
          runbook_url: docs/guides/runbooks.md#captfstatenearlimit
      - alert: CAPTFInputsNearLimit
        expr: max by (kind, namespace, name) (captf_inputs_bytes) > 900000
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "The inputs of {{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} are near their limit."
          runbook_url: docs/guides/runbooks.md#captfinputsnearlimit
      - alert: CAPTFNoRecentCheck
        # An apply restarts the interval too. The series of drift exists only while checks are scheduled.
        expr: |
          time() - max by (kind, namespace, name) (captf_last_success_timestamp_seconds{op=~"drift|apply"}) > 6 * 3600
          and on (kind, namespace, name) captf_last_success_timestamp_seconds{op="drift"}
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} has had no drift check for six hours."
          runbook_url: docs/guides/runbooks.md#captfnorecentcheck
      - alert: CAPTFPlanAwaitingApproval
        expr: sum by (kind) (increase(captf_reconcile_op_decisions_total{reason="AwaitingApproval"}[30m])) > 0
        for: 4h
        labels: { severity: info }
        annotations:
          summary: "A plan has waited four hours for approval."
          runbook_url: docs/guides/runbooks.md#captfplanawaitingapproval
