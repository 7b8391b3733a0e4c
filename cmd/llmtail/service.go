package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"llmtail/internal/config"
	"llmtail/internal/daemon"
	"llmtail/internal/intake"
	"llmtail/internal/terminal"
	"llmtail/parsers"
	"llmtail/systemd"
)

func serviceCommand() command {
	return command{
		name:    "service",
		summary: "Run in the background, as your systemd user service",
		description: "Installs, enables and starts the service. It remembers these flags, and the variables that move your agents' logs; " +
			"other settings come from the YAML file. Run it again to change them, and `systemctl --user disable --now llmtail` to stop.",
		examples: []example{
			{"--endpoint http://localhost:4317", "send to a local collector, from now on"},
			{"--listen 9464", "serve metrics to Prometheus"},
		},
		action: startService,
	}
}

func startService(c *call) (err error) {
	if c.Endpoint == "" && c.Output == "" && c.Listen == "" {
		return wrongCallf("the service needs a destination: give --endpoint URL, --output FILE or --listen PORT")
	}
	if _, err := c.listenAddress(); err != nil {
		return err
	}
	var service systemd.UserService
	if service.Program, err = os.Executable(); err != nil {
		return err
	}
	if service.Environment, err = c.serviceEnvironment(); err != nil {
		return err
	}
	unit, err := service.Start(c.ctx)
	if err == nil {
		fmt.Fprintf(c.stderr, "llmtail is running, and starts at each login. Its unit is %s.\n`systemctl --user status llmtail` shows how it is doing.\n", terminal.Clean(unit))
	}
	return err
}

// serviceEnvironment carries over what this call knows and a service would not, as it has neither these flags nor the shell's variables.
func (c *call) serviceEnvironment() (map[string]string, error) {
	home, err := intake.CurrentHome()
	if err != nil {
		return nil, err
	}
	variables := map[string]string{}
	home.Getenv = func(name string) string {
		if value := os.Getenv(name); value != "" {
			variables[name] = value
		}
		return variables[name]
	}
	// These are called only to learn which variables they read.
	parsers.Locations(c.known, home)
	daemon.DefaultStateDir(home.Getenv)
	home.Getenv("XDG_CONFIG_HOME")

	values := map[string]string{"endpoint": c.Endpoint, "protocol": c.Protocol, "output": c.Output, "listen": c.Listen}
	if c.Output != "" && c.Output != "-" {
		if values["output"], err = filepath.Abs(c.Output); err != nil {
			return nil, err
		}
	}
	for _, setting := range config.For("service") {
		// What the file sets stays there, so that a reload can change it.
		if value := values[setting.Name]; value != "" && !strings.HasPrefix(c.Places[setting.Name], c.File+":") {
			variables[setting.Variable()] = value
		}
	}
	if c.sources.File != "" || os.Getenv("LLMTAIL_CONFIG") != "" {
		variables["LLMTAIL_CONFIG"], err = filepath.Abs(c.File)
	}
	return variables, err
}
