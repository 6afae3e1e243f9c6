# Alert rules for Prometheus. They take the service's scrape job to be named tsdt.
groups:
  - name: tsdt-service
    rules:
      - alert: TsdtDown
        expr: up{job="tsdt"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The service does not answer.

      - alert: TsdtModelsUnavailable
        expr: tsdt_models_damaged + tsdt_models_failed > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} model(s) cannot be loaded. GET /v1/models names them."

      - alert: TsdtRequestsFailing
        expr: >-
          sum without (route, status) (rate(tsdt_request_seconds_count{status=~"5..", route!="ready"}[5m]))
          / sum without (route, status) (rate(tsdt_request_seconds_count{route!~"ready|live|scrape"}[5m]))
          > 0.01
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Over 1% of requests fail. Is the disk full?

  - name: tsdt-models
    rules:
      - alert: TsdtInputShift
        expr: tsdt_model_input_shift > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The inputs of {{ $labels.model }} have shifted. Its warnings name the feature."

      - alert: TsdtReleaseBehind
        expr: tsdt_model_release_behind == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "The release of {{ $labels.model }} has fallen behind its learner."

      - alert: TsdtRankingWorse
        expr: tsdt_model_recent_roc_auc < avg_over_time(tsdt_model_recent_roc_auc[1d]) - 0.1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "The ROC AUC of {{ $labels.model }} is 0.1 under its mean of the last day."

      - alert: TsdtLabelsStopped
        expr: increase(tsdt_model_events_total[1d]) == 0 and delta(tsdt_model_pending_predictions[1d]) > 0
        for: 1d
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.model }} makes predictions, but gets no labels."

      - alert: TsdtModelWarnings
        expr: tsdt_model_warnings > 0
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.model }} has {{ $value }} warning(s)."
