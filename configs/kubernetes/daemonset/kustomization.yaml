apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: llmtail
resources:
  - namespace.yaml
  - daemonset.yaml
configMapGenerator:
  # Any LLMTAIL_* or OTEL_* variable. A change here restarts the pods.
  - name: llmtail
    literals:
      - LLMTAIL_ENDPOINT=http://otel-collector.observability:4317
