apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - job.yaml
replacements:
  # A shard without a pod would go unread, so their number is written once.
  - source: {kind: Job, name: llmtail-backfill, fieldPath: spec.completions}
    targets:
      - select: {kind: Job, name: llmtail-backfill}
        fieldPaths: ["spec.template.spec.containers.[name=llmtail].args.1"]
        options: {delimiter: "=", index: 1}
