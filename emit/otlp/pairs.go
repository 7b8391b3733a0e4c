package otlp

import (
	"fmt"
	"net/url"
	"strings"
)

// ParsePairs reads the "key=value,key=value" of OpenTelemetry's variables, with percent escapes.
// A later key replaces an earlier one. Its errors never quote a value, which may be a secret.
func ParsePairs(list string) (map[string]string, error) {
	pairs := map[string]string{}
	for i, pair := range strings.Split(list, ",") {
		if strings.TrimSpace(pair) == "" {
			continue
		}
		key, value, found := strings.Cut(pair, "=")
		if key = strings.TrimSpace(key); !found || key == "" {
			return nil, fmt.Errorf("entry %d is not key=value", i+1)
		}
		value, err := url.PathUnescape(strings.TrimSpace(value))
		if err != nil {
			return nil, fmt.Errorf("entry %d has a %% that is no escape: write it as %%25", i+1)
		}
		pairs[Clean(key)] = value
	}
	return pairs, nil
}
