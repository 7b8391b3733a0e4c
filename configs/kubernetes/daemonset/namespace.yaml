apiVersion: v1
kind: Namespace
metadata:
  name: llmtail
  labels:
    # No stricter level allows hostPath volumes.
    pod-security.kubernetes.io/enforce: privileged
