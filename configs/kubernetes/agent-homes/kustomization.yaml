# The DaemonSet, also reading each pod's emptyDir volume that is called agent-home.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../daemonset
patches:
  - path: homes.yaml
