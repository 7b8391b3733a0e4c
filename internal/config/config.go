// Package config takes flags, LLMTAIL_* variables and a YAML file, strongest first, and gives a Config.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"time"
)

// Sources is where a command's settings come from.
type Sources struct {
	Command string
	// Flags holds the texts of the flags that were given, by name.
	Flags map[string][]string
	// File is the YAML file that a flag named.
	File   string
	Getenv func(name string) string
	Home   string
}

// entry is one setting as one place gives it.
type entry struct {
	setting *Setting
	texts   []string
	// place names the flag, the variable or the line.
	place string
}

// Load reads every place afresh, so calling it again is a reload. Relative times count from now.
func (s Sources) Load(now time.Time) (*Config, error) {
	c := &Config{File: cmp.Or(s.File, s.Getenv("LLMTAIL_CONFIG"), s.defaultFile()), Places: map[string]string{}}
	here := scope{now: now, home: s.Home}
	c.File, _ = path(c.File, here) // A path cannot fail.
	fromFile, fileErr := readFile(c.File)
	defaults, variables, flags := s.entries()
	if err := errors.Join(
		fileErr,
		c.apply(defaults, here),
		c.apply(fromFile, scope{now: now, home: s.Home, folder: filepath.Dir(c.File)}),
		c.apply(variables, here),
		c.apply(flags, here),
	); err != nil {
		return nil, err
	}
	if !c.Until.IsZero() && !c.Since.Before(c.Until) {
		return nil, fmt.Errorf("%s (%s) is not before %s (%s), so nothing could match",
			c.Places["since"], c.Since.Format(time.RFC3339), c.Places["until"], c.Until.Format(time.RFC3339))
	}
	return c, nil
}

func (s Sources) entries() (defaults, variables, flags []entry) {
	for _, setting := range For(s.Command) {
		if setting.Default != "" {
			defaults = append(defaults, entry{&setting, []string{setting.Default}, "the default of --" + setting.Name})
		}
		if texts, isGiven := s.Flags[setting.Name]; isGiven {
			flags = append(flags, entry{&setting, texts, "--" + setting.Name})
		} else if text := s.Getenv(setting.Variable()); text != "" {
			texts := []string{text}
			if setting.Value.arePaths {
				texts = filepath.SplitList(text)
			}
			variables = append(variables, entry{&setting, texts, setting.Variable()})
		}
	}
	return defaults, variables, flags
}

// apply lays the entries of one place over those of the weaker ones.
func (c *Config) apply(entries []entry, in scope) error {
	var problems []error
	places := map[string]string{}
	for _, e := range entries {
		if err := e.setting.Value.set(c, e.texts, in); err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", e.place, err))
			continue
		}
		c.Places[e.setting.Name] = e.place
		if e.setting.Excludes == "" || e.texts[0] == "" {
			continue
		}
		if other, found := places[e.setting.Excludes]; found {
			problems = append(problems, fmt.Errorf("%s cannot be used with %s: choose one", e.place, other))
		}
		places[e.setting.Name] = e.place
		named(e.setting.Excludes).Value.clear(c)
	}
	return errors.Join(problems...)
}

func named(name string) *Setting {
	for i := range Settings {
		if Settings[i].Name == name {
			return &Settings[i]
		}
	}
	return nil
}
