# The default is the DaemonSet. The other folders are applied by their own names.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - daemonset
