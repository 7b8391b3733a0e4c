package main

import (
	"cmp"
	"runtime/debug"
	"strings"
)

// version is set by a release build, with -ldflags "-X main.version=1.2.3".
var version string

// buildVersion is the release's version, else the one that Go took from the module or the checkout.
func buildVersion() string {
	stamped := ""
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "(devel)" {
		stamped = info.Main.Version
	}
	return strings.TrimPrefix(cmp.Or(version, stamped, "devel"), "v")
}
