package logs

import (
	"encoding/json"
	"errors"
	"go/build"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
)

const smallestResult, largestResult = 100, 500_000

// content is what tools return: source code, escaped for JSON.
type content string

// goSource is part of Go's standard library, which has about as many quotes to escape as other code.
func goSource() (content, error) {
	files, _ := filepath.Glob(filepath.Join(build.Default.GOROOT, "src", "[eno]*", "*", "*.go"))
	var escaped strings.Builder
	encoder := json.NewEncoder(&escaped)
	encoder.SetEscapeHTML(false)
	var source []byte
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			return "", err
		}
		source = append(source, data...)
	}
	if len(source) < 2*largestResult {
		return "", errors.New("no Go source found under GOROOT")
	}
	err := encoder.Encode(string(source))
	return content(strings.Trim(escaped.String(), "\"\n")), err
}

// result is a run of whole words. Half are under 200 bytes, and the mean is about 16 KB.
func (c content) result(random *rand.Rand) string {
	if c == "" {
		return `done\n`
	}
	size := int(smallestResult * math.Pow(largestResult/smallestResult, math.Pow(random.Float64(), 4)))
	rest := string(c[random.IntN(len(c)-2*largestResult):])
	rest = rest[strings.IndexByte(rest, ' '):]
	return rest[:size+strings.IndexByte(rest[size:], ' ')]
}
