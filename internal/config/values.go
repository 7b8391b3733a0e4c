package config

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"llmtail/emit/export"
)

// Value reads a setting's text into its field.
type Value struct {
	// IsList values may be given several times. IsToggle values are flags without an argument.
	IsList, IsToggle bool
	// arePaths says that a variable separates its items as PATH does.
	arePaths bool
	// arePairs says that the file may give the items as a mapping.
	arePairs bool
	set      func(c *Config, texts []string, in scope) error
	clear    func(c *Config)
}

// scope is what relative values are relative to.
type scope struct {
	now time.Time
	// folder is the YAML file's, and empty elsewhere.
	folder, home string
}

type parser[T any] func(text string, in scope) (T, error)

func one[T any](field func(*Config) *T, parse parser[T]) Value {
	return Value{
		clear: func(c *Config) { *field(c) = *new(T) },
		set: func(c *Config, texts []string, in scope) (err error) {
			if len(texts) != 1 {
				return errors.New("it takes one value, not a list")
			}
			*field(c), err = parse(texts[0], in)
			return err
		},
	}
}

func toggle(field func(*Config) *bool) Value {
	v := one(field, boolean)
	v.IsToggle = true
	return v
}

// list takes items that are repeated, separated by commas, or both.
func list[T any](field func(*Config) *[]T, parse parser[T]) Value {
	return Value{IsList: true, set: func(c *Config, texts []string, in scope) (err error) {
		var items []string
		for item := range strings.SplitSeq(strings.Join(texts, ","), ",") {
			if item = strings.TrimSpace(item); item != "" {
				items = append(items, item)
			}
		}
		*field(c), err = parseAll(items, in, parse)
		return err
	}}
}

var nextPair = regexp.MustCompile(`, *([\w-]+ *=)`)

// pairs is a list of NAME=VALUE or NAME: VALUE. A comma belongs to the value unless another NAME= follows it.
func pairs(field func(*Config) *[]string) Value {
	return Value{IsList: true, arePairs: true, set: func(c *Config, texts []string, _ scope) error {
		*field(c) = nil
		for pair := range strings.Lines(nextPair.ReplaceAllString(strings.Join(texts, "\n"), "\n$1")) {
			if pair = strings.TrimSpace(pair); strings.IndexAny(pair, "=:") > 0 {
				*field(c) = append(*field(c), pair)
			} else if pair != "" {
				// It may hold a secret, so it is not quoted.
				return errors.New("write each as NAME=VALUE")
			}
		}
		return nil
	}}
}

// paths is a list whose items may hold commas.
func paths(field func(*Config) *[]string) Value {
	return Value{IsList: true, arePaths: true, set: func(c *Config, texts []string, in scope) (err error) {
		*field(c), err = parseAll(texts, in, path)
		return err
	}}
}

func parseAll[T any](texts []string, in scope, parse parser[T]) ([]T, error) {
	var items []T
	for _, text := range texts {
		item, err := parse(text, in)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return items, nil
}

func text(text string, _ scope) (string, error) { return strings.TrimSpace(text), nil }

// endpoint has the exporter judge the address now, so that a mistake is told with its place.
func endpoint(text string, _ scope) (string, error) {
	if text = strings.TrimSpace(text); text == "" {
		return "", nil
	}
	return text, export.CheckAddress(text)
}

func choice(options ...string) parser[string] {
	return func(text string, _ scope) (string, error) {
		if option := strings.ToLower(strings.TrimSpace(text)); slices.Contains(options, option) {
			return option, nil
		}
		return "", fmt.Errorf("%q is not one of %s%s", text, strings.Join(options, ", "), Suggest(text, options))
	}
}

// path expands ~, which no shell has done in a file or a quoted glob.
func path(text string, in scope) (string, error) {
	switch {
	case in.home != "" && (text == "~" || strings.HasPrefix(text, "~/")):
		return filepath.Join(in.home, text[1:]), nil
	case in.folder == "" || text == "" || text == "-" || filepath.IsAbs(text):
		return text, nil
	default:
		return filepath.Join(in.folder, text), nil
	}
}

func boolean(text string, _ scope) (bool, error) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "true", "yes", "on", "1":
		return true, nil
	case "false", "no", "off", "0":
		return false, nil
	}
	return false, fmt.Errorf("%q is neither true nor false", text)
}

func count(text string, _ scope) (int, error) {
	n, err := strconv.Atoi(strings.ReplaceAll(strings.TrimSpace(text), "_", ""))
	if err != nil || n < 0 {
		return 0, fmt.Errorf("%q is not a whole number in plain digits, such as 10000", text)
	}
	return n, nil
}

// decimalComma is a comma that does not group thousands. The library would drop it, and read 1,5GB as 15GB.
var decimalComma = regexp.MustCompile(`,(\d{0,2}|\d{4,})(\D|$)`)

func size(text string, _ scope) (int64, error) {
	if decimalComma.MatchString(text) {
		return 0, fmt.Errorf("%q is ambiguous: write a decimal point, as in 1.5GB", text)
	}
	n, err := humanize.ParseBytes(strings.TrimSpace(text))
	if err != nil || int64(n) <= 0 {
		return 0, fmt.Errorf("%q is not a size such as 512MB or 2GiB", text)
	}
	return int64(n), nil
}

func duration(text string, _ scope) (time.Duration, error) {
	if length, ok := parseLength(normalise(text)); ok && length > 0 {
		return length, nil
	}
	return 0, fmt.Errorf("%q is not a length of time such as 30s, 5m or 7d", text)
}

func since(text string, in scope) (time.Time, error) {
	period, err := ParseTime(text, in.now)
	return period.From, err
}

func until(text string, in scope) (time.Time, error) {
	period, err := ParseTime(text, in.now)
	return period.To, err
}
