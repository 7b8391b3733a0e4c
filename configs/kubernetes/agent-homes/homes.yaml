apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: llmtail
spec:
  template:
    spec:
      containers:
        - name: llmtail
          env:
            - name: LLMTAIL_HOMES
              value: /var/lib/kubelet/pods/*/volumes/kubernetes.io~empty-dir/agent-home
          securityContext:
            capabilities:
              # Agents keep their folders private to their own user.
              add: [DAC_READ_SEARCH]
          volumeMounts:
            # This also holds every pod's Secrets. llmtail follows no link out of a home.
            - name: pod-volumes
              mountPath: /var/lib/kubelet/pods
              mountPropagation: HostToContainer
              readOnly: true
      volumes:
        - name: pod-volumes
          hostPath:
            path: /var/lib/kubelet/pods
            type: Directory
