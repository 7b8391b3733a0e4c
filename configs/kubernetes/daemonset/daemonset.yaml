apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: llmtail
  labels:
    app.kubernetes.io/name: llmtail
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: llmtail
  updateStrategy:
    rollingUpdate:
      # The old pod must unlock the state before the new one starts.
      maxSurge: 0
      maxUnavailable: 10%
  template:
    metadata:
      labels:
        app.kubernetes.io/name: llmtail
    spec:
      automountServiceAccountToken: false
      # A Service called llmtail would otherwise set LLMTAIL_* variables.
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - operator: Exists
      containers:
        - name: llmtail
          image: localhost/llmtail:dev
          args:
            - run
            - /var/log/pods
            - --state-dir=/var/lib/llmtail
            - --listen=:9464
          env:
            - name: K8S_NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
            - name: GOMEMLIMIT
              value: 400MiB
          envFrom:
            - configMapRef:
                name: llmtail
            - secretRef:
                name: llmtail
                optional: true
          ports:
            - name: http
              containerPort: 9464
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 150
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 30
            timeoutSeconds: 10
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 60
            timeoutSeconds: 35
          resources:
            requests: {cpu: 20m, memory: 64Mi}
            limits: {cpu: "1", memory: 512Mi}
          securityContext:
            # Root owns the logs and the state folder, so it needs no capability for them.
            runAsUser: 0
            runAsGroup: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
            seccompProfile:
              type: RuntimeDefault
          volumeMounts:
            - name: pod-logs
              mountPath: /var/log/pods
              readOnly: true
            - name: state
              mountPath: /var/lib/llmtail
      volumes:
        - name: pod-logs
          hostPath:
            path: /var/log/pods
            type: Directory
        - name: state
          hostPath:
            # /var/lib/llmtail is the systemd unit's.
            path: /var/lib/llmtail-pods
            type: DirectoryOrCreate
