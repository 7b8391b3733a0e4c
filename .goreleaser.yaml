# `goreleaser release --snapshot --clean` writes the archives and packages to dist/.
# On a tagged commit, leave out --snapshot. Nothing is published.
version: 2
project_name: llmtail

before:
  hooks:
    - packaging/manuals

builds:
  - &build
    id: llmtail
    main: ./cmd/llmtail
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64]
  # Compiled, so that it keeps compiling, but not shipped.
  - <<: *build
    id: windows
    targets: [windows_amd64]

archives:
  - ids: [llmtail]
    formats: [tar.gz]
    wrap_in_directory: true
    files:
      - "*.md"
      - docs
      - configs/*.yaml
      - configs/*.json
      - configs/**/*.yaml
      - systemd/*/llmtail.service
      - {src: build/man/*, dst: man, strip_parent: true}
      - {src: build/completions/*, dst: completions, strip_parent: true}

nfpms:
  - ids: [llmtail]
    formats: [deb, rpm]
    maintainer: The llmtail maintainers
    section: devel
    description: |-
      Tells why an LLM call was slow
      Rebuilds each request's timeline from the logs that coding agents already
      write, and exports it as OpenTelemetry.
    recommends: [ca-certificates]
    scripts:
      postinstall: packaging/postinstall
      preremove: packaging/preremove
    contents:
      - {src: configs/llmtail.yaml, dst: /etc/llmtail/llmtail.yaml, type: config|noreplace, file_info: &readable {mode: 0644}}
      - {src: systemd/system/llmtail.service, dst: /usr/lib/systemd/system/llmtail.service, file_info: *readable}
      - {src: systemd/user/llmtail.service, dst: /usr/lib/systemd/user/llmtail.service, file_info: *readable}
      - {src: build/man/llmtail.1.gz, dst: /usr/share/man/man1/llmtail.1.gz, file_info: *readable}
      - {src: build/completions/llmtail.bash, dst: /usr/share/bash-completion/completions/llmtail, file_info: *readable}
      - {src: build/completions/llmtail.fish, dst: /usr/share/fish/vendor_completions.d/llmtail.fish, file_info: *readable}
      - {src: build/completions/llmtail.zsh, dst: /usr/share/zsh/vendor-completions/_llmtail, file_info: *readable, packager: deb}
      - {src: build/completions/llmtail.zsh, dst: /usr/share/zsh/site-functions/_llmtail, file_info: *readable, packager: rpm}
      - {src: docs, dst: /usr/share/doc/llmtail, type: tree}

checksum:
  name_template: checksums.txt
changelog:
  disable: true
release:
  disable: true
