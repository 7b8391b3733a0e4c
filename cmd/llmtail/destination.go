package main

import (
	"strings"

	"llmtail/emit"
	"llmtail/emit/export"
	"llmtail/internal/terminal"
)

// destination opens where to export to, which is nil if none is set, and tells which of the chosen signals it carries.
func (c *call) destination() (*export.Destination, emit.Signals, error) {
	signals, err := emit.ParseSignals(c.Signals)
	if err != nil {
		return nil, signals, wrongCall{err}
	}
	config := c.Export
	config.Endpoint, config.Protocol, config.Output, config.Stdout = c.Endpoint, c.Protocol, c.Output, terminal.JSONWriter{Writer: c.stdout}
	config.Version, config.Headers = buildVersion(), map[string]string{}
	for _, header := range c.Headers {
		at := strings.IndexAny(header, "=:") // The setting has made sure of one.
		config.Headers[strings.TrimSpace(header[:at])] = strings.TrimSpace(header[at+1:])
	}
	destination, err := export.Open(config, signals.OTLP())
	if err != nil {
		return nil, signals, wrongCall{err}
	}
	if destination != nil {
		signals = signals.Within(destination.Carries)
	}
	return destination, signals, nil
}
