// Package systemd holds llmtail's units, and installs the user's for a program that came without a package.
package systemd

import (
	"context"
	_ "embed"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

//go:embed user/llmtail.service
var userUnit string

const (
	unitName = "llmtail.service"
	// mark tells a unit that may be replaced from one that its user wrote.
	mark = "# Written by `llmtail service`, which replaces it. Make your changes with `systemctl --user edit llmtail`.\n"
)

// UserService is the user unit for one copy of llmtail.
type UserService struct {
	// Program is an absolute path.
	Program     string
	Environment map[string]string
}

// Start writes the unit, enables it, and waits until the service is ready. It returns the unit's path.
func (s UserService) Start(ctx context.Context) (string, error) {
	if err := systemctl(ctx, "show", "--property=Version"); err != nil {
		return "", fmt.Errorf("no systemd serves this user, so start `llmtail run` in another way: %w", err)
	}
	path, err := s.write()
	if err != nil {
		return "", err
	}
	// Enabling by path also works where systemd's XDG_CONFIG_HOME is not the shell's.
	if err := systemctl(ctx, "enable", "--force", path); err != nil {
		return "", err
	}
	if err := systemctl(ctx, "restart", unitName); err != nil {
		return "", fmt.Errorf("the service did not start, and `systemctl --user status llmtail` shows why: %w", err)
	}
	return path, nil
}

func (s UserService) write() (string, error) {
	config, err := os.UserConfigDir()
	if err != nil {
		return "", err
	}
	path := filepath.Join(config, "systemd", "user", unitName)
	if old, err := os.ReadFile(path); err == nil && !strings.HasPrefix(string(old), mark) {
		return "", fmt.Errorf("%s is masked or was not written by this command: remove it, or start it with systemctl", path)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", err
	}
	return path, os.WriteFile(path, []byte(s.unit()), 0o644)
}

func (s UserService) unit() string {
	var lines string
	for _, name := range slices.Sorted(maps.Keys(s.Environment)) {
		lines += "Environment=" + quote(name+"="+s.Environment[name]) + "\n"
	}
	return mark + strings.Replace(userUnit, "ExecStart=llmtail", lines+"ExecStart="+quote(s.Program), 1)
}

// quote makes one word of a unit file, where Go's escapes hold and % begins a specifier.
func quote(text string) string { return strings.ReplaceAll(strconv.Quote(text), "%", "%%") }

func systemctl(ctx context.Context, args ...string) error {
	if out, err := exec.CommandContext(ctx, "systemctl", append([]string{"--user"}, args...)...).CombinedOutput(); err != nil {
		return fmt.Errorf("systemctl --user %s: %w", args[0], withOutput(err, out))
	}
	return nil
}

func withOutput(err error, out []byte) error {
	if first, _, _ := strings.Cut(string(out), "\n"); first != "" {
		return fmt.Errorf("%s (%w)", first, err)
	}
	return err
}
