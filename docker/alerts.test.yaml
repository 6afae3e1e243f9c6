# For `promtool test rules`. In each case, one series is sound and the other is not.
rule_files: [alerts.yaml]
evaluation_interval: 1m

tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="tsdt", instance="a"}', values: "1 0x20"}
      - {series: 'up{job="tsdt", instance="b"}', values: "1 0 1x20"}
      - {series: 'tsdt_models_damaged{instance="a"}', values: "0x20"}
      - {series: 'tsdt_models_failed{instance="a"}', values: "0x20"}
      - {series: 'tsdt_models_damaged{instance="b"}', values: "2x20"}
      - {series: 'tsdt_models_failed{instance="b"}', values: "0x20"}
      - {series: 'tsdt_request_seconds_count{instance="a", route="predict", status="200"}', values: "0+100x20"}
      - {series: 'tsdt_request_seconds_count{instance="a", route="ready", status="503"}', values: "0+10x20"}
      - {series: 'tsdt_request_seconds_count{instance="b", route="predict", status="200"}', values: "0+100x20"}
      - {series: 'tsdt_request_seconds_count{instance="b", route="predict", status="503"}', values: "0+10x20"}
    alert_rule_test:
      - alertname: TsdtDown
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical, job: tsdt, instance: a}
            exp_annotations: {summary: The service does not answer.}
      - alertname: TsdtModelsUnavailable
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical, instance: b}
            exp_annotations: {summary: 2 model(s) cannot be loaded. GET /v1/models names them.}
      - alertname: TsdtRequestsFailing
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical, instance: b}
            exp_annotations: {summary: "Over 1% of requests fail. Is the disk full?"}

  - interval: 1m
    input_series:
      - {series: 'tsdt_model_input_shift{model="sound"}', values: "0x115 0.2x3 0x10"}
      - {series: 'tsdt_model_input_shift{model="churn"}', values: "0x100 0.2x30"}
      - {series: 'tsdt_model_release_behind{model="sound"}', values: "0x130"}
      - {series: 'tsdt_model_release_behind{model="churn"}', values: "1x130"}
      - {series: 'tsdt_model_warnings{model="sound"}', values: "0x130"}
      - {series: 'tsdt_model_warnings{model="churn"}', values: "2x130"}
      - {series: 'tsdt_model_recent_roc_auc{model="sound"}', values: "0.9x80 0.85x50"}
      - {series: 'tsdt_model_recent_roc_auc{model="churn"}', values: "0.9x80 0.5x50"}
    alert_rule_test:
      - alertname: TsdtInputShift
        eval_time: 118m
        exp_alerts:
          - exp_labels: {severity: warning, model: churn}
            exp_annotations: {summary: The inputs of churn have shifted. Its warnings name the feature.}
      - alertname: TsdtReleaseBehind
        eval_time: 2h
        exp_alerts:
          - exp_labels: {severity: warning, model: churn}
            exp_annotations: {summary: The release of churn has fallen behind its learner.}
      - alertname: TsdtModelWarnings
        eval_time: 2h
        exp_alerts:
          - exp_labels: {severity: info, model: churn}
            exp_annotations: {summary: churn has 2 warning(s).}
      - alertname: TsdtRankingWorse
        eval_time: 2h
        exp_alerts:
          - exp_labels: {severity: warning, model: churn}
            exp_annotations: {summary: The ROC AUC of churn is 0.1 under its mean of the last day.}

  - interval: 1h
    input_series:
      - {series: 'tsdt_model_events_total{model="sound"}', values: "0+10x60"}
      - {series: 'tsdt_model_pending_predictions{model="sound"}', values: "0+10x60"}
      - {series: 'tsdt_model_events_total{model="churn"}', values: "500x60"}
      - {series: 'tsdt_model_pending_predictions{model="churn"}', values: "0+10x60"}
    alert_rule_test:
      - alertname: TsdtLabelsStopped
        eval_time: 50h
        exp_alerts:
          - exp_labels: {severity: warning, model: churn}
            exp_annotations: {summary: "churn makes predictions, but gets no labels."}
