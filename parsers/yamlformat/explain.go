package yamlformat

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

func (p *parser) place() string { return filepath.Base(p.log.file) + ":" + strconv.Itoa(p.rule.line) }

// explanation names the rule in hand and the fields that gave it nothing. It quotes nothing from the record.
func (p *parser) explanation() string {
	var missing, unreadable []string
	for _, m := range p.rule.remember {
		if _, isNumber := p.Memory.Numbers[m.name]; m.get != nil && !isNumber && (!m.isLabel || p.Memory.Labels[m.label] == "") {
			missing = append(missing, "$"+m.name)
		}
	}
	for f := range fieldCount {
		if p.rule.fields[f] == nil || !p.rule.event.reads(f) {
			continue
		}
		p.scope.hasFailed = false
		switch v := p.get(f); {
		case v.isAbsent() && p.scope.hasFailed:
			missing = append(missing, fieldNames[f]+" (its expression failed)")
		case v.isAbsent():
			missing = append(missing, fieldNames[f])
		case (f == timeField || f == startTime) && p.log.clock.read(v) == 0:
			unreadable = append(unreadable, fieldNames[f]+" is not a time")
		case slices.Contains(countFields, f) && !v.count().Known:
			unreadable = append(unreadable, fieldNames[f]+" is not a number from 0 up")
		}
	}
	parts := append([]string{strings.TrimSpace(p.place() + " " + eventNames[p.rule.event])}, unreadable...)
	if missing != nil {
		parts = append(parts, "no "+strings.Join(missing, ", "))
	}
	return strings.Join(parts, "; ")
}

var countFields = []field{statusCode, retryDelay, duration, ttft, inputTokens, cachedTokens, outputTokens}

// reads reports whether a missing field could matter to the event. A chunk's labels only find its request.
func (e event) reads(f field) bool {
	isDated := eventFields[e] != nil || e == promptEvent || e == promptEndEvent
	return slices.Contains(eventFields[e], f) || isDated && (f == timeField || f <= lastLabel && e != chunkEvent)
}
