// Package builtin lists the agents that llmtail knows.
package builtin

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"llmtail/configs/formats"
	"llmtail/parsers"
	"llmtail/parsers/claude"
	"llmtail/parsers/codex"
	"llmtail/parsers/gemini"
	"llmtail/parsers/qwen"
	"llmtail/parsers/yamlformat"
)

// Qwen Code comes first because its 1.0 engine's logs resemble Claude Code's.
var written = []*parsers.Agent{qwen.Agent, claude.Agent, gemini.Agent, codex.Agent}

var embedded = sync.OnceValues(func() (agents []*parsers.Agent, err error) {
	names, _ := fs.Glob(formats.Files, "*.yaml") // The pattern is valid.
	for _, name := range names {
		text, _ := formats.Files.ReadFile(name) // It has just been listed.
		described, err := yamlformat.LoadTrusted(name, text)
		if err != nil {
			return nil, err
		}
		agents = append(agents, described...)
	}
	return agents, nil
})

// Agents returns the built-in agents, and before them those that the YAML files and folders in paths describe.
// A file that names an embedded YAML format's agent replaces that format.
func Agents(paths ...string) ([]*parsers.Agent, error) {
	files, err := formatFiles(paths)
	if err != nil {
		return nil, fmt.Errorf("cannot read the formats: %w", err)
	}
	var agents []*parsers.Agent
	owners := map[string]string{}
	for _, agent := range written {
		owners[agent.Name] = "a built-in parser"
	}
	for _, file := range files {
		described, loadErr := load(file)
		err = errors.Join(err, loadErr)
		for _, agent := range described {
			if owner := owners[agent.Name]; owner != "" {
				err = errors.Join(err, fmt.Errorf("%s: the agent name %s is taken by %s; choose another", file, agent.Name, owner))
			}
			owners[agent.Name], agents = file, append(agents, agent)
		}
	}
	shipped, shippedErr := embedded()
	if err = errors.Join(err, shippedErr); err != nil {
		return nil, err
	}
	shipped = slices.DeleteFunc(slices.Clone(shipped), func(agent *parsers.Agent) bool { return owners[agent.Name] != "" })
	return slices.Concat(agents, written, shipped), nil
}

// formatFiles lists each file once.
func formatFiles(paths []string) (files []string, err error) {
	var seen []fs.FileInfo
	for _, path := range paths {
		inside, err := filesAt(path)
		if err != nil {
			return nil, err
		}
		for _, file := range inside {
			info, err := os.Stat(file)
			if err != nil {
				return nil, err
			}
			if !slices.ContainsFunc(seen, func(other fs.FileInfo) bool { return os.SameFile(info, other) }) {
				seen, files = append(seen, info), append(files, file)
			}
		}
	}
	return files, nil
}

// filesAt gives a file itself, or the YAML files of a folder that are not hidden.
func filesAt(path string) (files []string, err error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return []string{path}, err
	}
	entries, err := os.ReadDir(path)
	for _, entry := range entries {
		name := strings.ToLower(entry.Name())
		if kind := filepath.Ext(name); (kind == ".yaml" || kind == ".yml") && name[0] != '.' && !entry.IsDir() {
			files = append(files, filepath.Join(path, entry.Name()))
		}
	}
	return files, err
}

func load(file string) ([]*parsers.Agent, error) {
	f, err := os.Open(file)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(f, yamlformat.MaxFileBytes+1))
	if err != nil {
		return nil, err
	}
	return yamlformat.Load(file, text)
}
