# An agent with llmtail beside it. It needs no access to the node, and Kubernetes 1.29 or later.
apiVersion: batch/v1
kind: Job
metadata:
  name: agent
spec:
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      # A Service called llmtail would otherwise set LLMTAIL_* variables.
      enableServiceLinks: false
      securityContext:
        # One user for both, because agents keep their folders private.
        runAsUser: 1000
        runAsGroup: 1000
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      initContainers:
        # With restartPolicy Always, it starts before the agent and is stopped after it.
        - name: llmtail
          image: localhost/llmtail:dev
          restartPolicy: Always
          args:
            - run
            - --state-dir=/var/lib/llmtail
            - --listen=:9464
            - --settle-on-exit
            - --drain-timeout=25s
          env:
            - name: LLMTAIL_ENDPOINT
              value: http://otel-collector.observability:4317
            - name: HOME
              value: /home/agent
            - name: K8S_NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef:
                  fieldPath: metadata.namespace
            - name: POD_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
            - name: POD_UID
              valueFrom:
                fieldRef:
                  fieldPath: metadata.uid
            - name: OTEL_RESOURCE_ATTRIBUTES
              value: k8s.namespace.name=$(POD_NAMESPACE),k8s.pod.name=$(POD_NAME),k8s.pod.uid=$(POD_UID),k8s.container.name=agent
          ports:
            - name: llmtail
              containerPort: 9464
          # The agent waits for this, so that its first request counts in the metrics.
          startupProbe:
            httpGet: {path: /healthz, port: llmtail}
            periodSeconds: 1
            failureThreshold: 60
          resources:
            requests: {cpu: 10m, memory: 48Mi}
            limits: {cpu: 500m, memory: 384Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: home
              mountPath: /home/agent
              readOnly: true
            - name: llmtail-state
              mountPath: /var/lib/llmtail
      containers:
        - name: agent
          # Your own image, with the agent and its credentials.
          image: localhost/agent:dev
          command: [qwen, --prompt, Fix the failing tests]
          env:
            - name: HOME
              value: /home/agent
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: home
              mountPath: /home/agent
      volumes:
        - name: home
          emptyDir: {}
        - name: llmtail-state
          emptyDir: {}
