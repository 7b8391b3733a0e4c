// Package formats holds the YAML log formats that are built into llmtail.
package formats

import "embed"

// Files has one file for each format.
//
//go:embed *.yaml
var Files embed.FS
