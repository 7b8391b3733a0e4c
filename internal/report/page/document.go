package page

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"

	"llmtail/internal/report"
	"llmtail/internal/rows"
	"llmtail/parsers/fact"
	"llmtail/timing"
)

var (
	//go:embed assets/page.html
	skeleton string
	//go:embed assets/*.css assets/*.js
	assets embed.FS
)

// data is all that the scripts know. assets/data.js declares the same types.
type data struct {
	// Scope is the filters of the call, and Zone names the local clock.
	Scope []string `json:"scope"`
	Zone  string   `json:"zone"`
	By    string   `json:"by"`

	Names    [len(series{})][]string `json:"names"`
	Statuses []string                `json:"statuses"`
	Phases   []phase                 `json:"phases"`

	Origin      int64   `json:"origin"`
	SlotLengths []int64 `json:"slotLengths"`
	scale
	Cells []*cell                 `json:"cells"`
	Exact map[string]*percentiles `json:"exact"`

	Requests []listedRequest `json:"requests"`
	Prompts  []listedPrompt  `json:"prompts"`
}

type phase struct {
	Number timing.Phase `json:"number"`
	Name   string       `json:"name"`
	Label  string       `json:"label"`
}

func (p *Page) data(r *report.Report) *data {
	g := p.finestGrid()
	d := &data{Scope: p.scope(), Zone: zones(r.First, r.Last), By: r.By(), Statuses: g.statuses.labels(), Origin: monday, Cells: p.cells(g)}
	for i, names := range g.dimensions {
		d.Names[i] = names.labels()
	}
	for _, number := range rows.Phases {
		d.Phases = append(d.Phases, phase{number, number.String(), rows.Looks[number].Label})
	}
	for _, length := range slotLengths {
		if length.Milliseconds() >= g.slotMillis {
			d.SlotLengths = append(d.SlotLengths, length.Milliseconds())
		}
	}
	d.scale, d.Exact = fillSamples(d.Cells, len(p.requests)), exactPercentiles(d.Cells)
	d.Requests, d.Prompts = p.listing(g, &r.Norms)
	return d
}

func (p *Page) scope() []string {
	scope := []string{}
	add := func(flag string, values ...string) {
		if len(values) > 0 {
			scope = append(scope, shown(flag+" "+strings.Join(values, ",")))
		}
	}
	if p.filter.Since != 0 {
		add("--since", p.filter.Since.UTC().Local().Format(time.RFC3339))
	}
	if p.filter.Until != 0 {
		add("--until", p.filter.Until.UTC().Local().Format(time.RFC3339))
	}
	add("--agent", p.filter.Agents...)
	add("--model", p.filter.Models...)
	add("--session", p.filter.Sessions...)
	return scope
}

// zones names both where the clocks changed in between.
func zones(first, last fact.Time) string {
	from, _ := first.UTC().Local().Zone()
	if to, _ := last.UTC().Local().Zone(); to != from {
		return from + "/" + to
	}
	return from
}

// HTML is the whole page, given the report that was built from the watched prompts.
// Text from the logs is in it only as base64, so none can be taken for markup.
func (p *Page) HTML(r *report.Report) ([]byte, error) {
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	encodeErr := json.NewEncoder(zipper).Encode(p.data(r))
	style, styleErr := joinAssets("assets/*.css")
	script, scriptErr := joinAssets("assets/*.js")
	if err := errors.Join(encodeErr, zipper.Close(), styleErr, scriptErr); err != nil {
		return nil, err
	}
	policy := fmt.Sprintf("default-src 'none'; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'; style-src %s; script-src %s",
		hashSource(style), hashSource(script))
	return []byte(strings.NewReplacer(
		"{{policy}}", policy, "{{style}}", style, "{{script}}", script, "{{data}}", base64.StdEncoding.EncodeToString(packed.Bytes()),
	).Replace(skeleton)), nil
}

// joinAssets goes by name. The scripts share one scope, and main.js starts them.
func joinAssets(pattern string) (string, error) {
	names, err := fs.Glob(assets, pattern)
	var joined []byte
	for _, name := range names {
		content, readErr := assets.ReadFile(name)
		joined, err = append(joined, content...), errors.Join(err, readErr)
	}
	// A browser hashes the text with plain line ends, whichever the checkout has.
	return strings.ReplaceAll(string(joined), "\r\n", "\n"), err
}

func hashSource(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}
