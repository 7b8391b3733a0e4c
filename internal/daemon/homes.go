package daemon

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"llmtail/internal/source/follow"
	"llmtail/parsers"
)

// maxSettingsBytes bounds what is read of another user's settings.
const maxSettingsBytes = 1 << 20

// Account is a user and their home folder.
type Account struct{ Name, Home string }

// Accounts lists the homes that the globs match and, with allUsers, those of everyone who can log in.
func Accounts(allUsers bool, globs []string) (accounts []Account) {
	if allUsers {
		passwd, _ := os.ReadFile("/etc/passwd") // Not every system has one.
		// A directory service's users are not listed there.
		accounts, globs = loginAccounts(string(passwd)), append([]string{"/home/*", "/Users/*"}, globs...)
	}
	for _, account := range accountsAt(globs) {
		if !slices.ContainsFunc(accounts, func(known Account) bool { return known.Home == account.Home }) {
			accounts = append(accounts, account)
		}
	}
	return accounts
}

func loginAccounts(passwd string) (accounts []Account) {
	for line := range strings.Lines(passwd) {
		fields := strings.Split(strings.TrimSpace(line), ":")
		if len(fields) != 7 || slices.Contains([]string{"nologin", "false", "sync", "shutdown", "halt"}, filepath.Base(fields[6])) {
			continue
		}
		home := filepath.Clean(fields[5])
		isShared := slices.ContainsFunc(accounts, func(known Account) bool { return known.Home == home })
		if filepath.IsAbs(home) && filepath.Dir(home) != home && !isShared {
			accounts = append(accounts, Account{fields[0], home})
		}
	}
	return accounts
}

// accountsAt takes each folder that a glob matches for the home of a user with that name.
func accountsAt(globs []string) (accounts []Account) {
	for _, glob := range globs {
		matches, _ := filepath.Glob(glob) // A malformed glob matches nothing.
		for _, match := range matches {
			home, err := filepath.Abs(match)
			if info, statErr := os.Stat(match); err == nil && statErr == nil && info.IsDir() {
				accounts = append(accounts, Account{filepath.Base(home), home})
			}
		}
	}
	return accounts
}

// UserRoots lists where the agents write for each account. No user's settings can point outside their home.
func UserRoots(agents []*parsers.Agent, accounts []Account) (roots []follow.Root) {
	for _, account := range accounts {
		home := parsers.Home{Dir: account.Home, Getenv: func(string) string { return "" }, ReadFile: account.readSettings}
		for _, path := range parsers.Locations(agents, home) {
			if inside, err := filepath.Rel(account.Home, path); err == nil && filepath.IsLocal(inside) {
				roots = append(roots, follow.Root{Path: filepath.Clean(path), Home: account.Home, User: account.Name})
			}
		}
	}
	return roots
}

// readSettings follows no link out of the home, and is not held up by a FIFO or an endless file.
func (a Account) readSettings(path string) []byte {
	inside, err := filepath.Rel(a.Home, path)
	if err != nil {
		return nil
	}
	root, err := os.OpenRoot(a.Home)
	if err != nil {
		return nil
	}
	defer root.Close()
	file, err := root.OpenFile(inside, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	settings, _ := io.ReadAll(io.LimitReader(file, maxSettingsBytes)) // A part may still name a folder.
	return settings
}
