# Exports the logs and archives on a volume. Each pod takes its shard from JOB_COMPLETION_INDEX.
apiVersion: batch/v1
kind: Job
metadata:
  name: llmtail-backfill
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 4
  # A shard that runs again sends the same ids and points, and one that fails does not stop the others.
  backoffLimitPerIndex: 2
  podFailurePolicy:
    rules:
      # A mistake in the settings.
      - action: FailJob
        onExitCodes: {containerName: llmtail, operator: In, values: [2]}
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      # A Service called llmtail would otherwise set LLMTAIL_* variables.
      enableServiceLinks: false
      containers:
        - name: llmtail
          image: localhost/llmtail:dev
          args:
            - backfill
            - --shard=4
            - --retry-for=10m
            - /logs
          env:
            - name: LLMTAIL_ENDPOINT
              value: http://otel-collector.observability:4317
            - name: GOMEMLIMIT
              value: 800MiB
          resources:
            requests: {cpu: "1", memory: 512Mi}
            limits: {cpu: "2", memory: 1Gi}
          securityContext:
            # Choose a user who may read the volume.
            runAsUser: 65532
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
            seccompProfile:
              type: RuntimeDefault
          volumeMounts:
            - name: logs
              mountPath: /logs
              readOnly: true
      volumes:
        - name: logs
          # Pods on several nodes need ReadOnlyMany or ReadWriteMany.
          persistentVolumeClaim:
            claimName: agent-logs
            readOnly: true
