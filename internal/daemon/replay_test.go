package daemon

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"math/rand/v2"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"llmtail/correlate"
	"llmtail/internal/corpus"
	"llmtail/internal/source/framing"
	"llmtail/parsers"
	"llmtail/parsers/fact"
)

// write is one write of an agent to one of its logs.
type write struct {
	name, text string
	// isWhole replaces the file.
	isWhole bool
	// at is on the log's clock.
	at fact.Time
	// ended is the earliest end that it tells of. An agent that reports an end late has used up some of the wait.
	ended fact.Time
	// hold is how long a follower waits for the next line.
	hold fact.Millis
	// introduces says that a source first speaks for a session. No follower can wait for one that it has not met.
	introduces bool
}

// dater learns when a log's lines were written from the facts that they give.
type dater struct {
	write
	met map[[2]string]bool
}

func (d *dater) Fact(_ *parsers.Agent, f *fact.Fact) {
	speaker := [2]string{f.Source, f.Session}
	d.at, d.hold, d.introduces = max(d.at, f.Latest()), max(d.hold, f.Hold), d.introduces || !d.met[speaker]
	if d.met[speaker] = true; f.Kind != fact.Presence {
		d.ended = fact.Earlier(d.ended, f.End)
	}
}

func (*dater) Skipped(parsers.Reading) {}

// writesOf cuts a log into the writes that made it.
func writesOf(t testing.TB, agents []*parsers.Agent, name string, log []byte) (writes []write) {
	d := &dater{write: write{name: name}, met: map[[2]string]bool{}}
	decode := func(decoder *parsers.Decoder, framer *framing.Framer, text []byte) {
		d.ended, d.hold, d.introduces = 0, 0, false
		for raw := range bytes.Lines(text) {
			if line, outcome := framer.Add(bytes.TrimSuffix(raw, []byte("\n")), framing.Position{}); outcome == framing.Whole {
				decoder.Line(line)
				d.at = max(d.at, line.Stamp)
			}
		}
		decoder.Flush()
		if d.text = string(text); d.isWhole || len(writes) == 0 || d.at != writes[len(writes)-1].at || d.introduces {
			writes = append(writes, d.write)
		} else {
			last := &writes[len(writes)-1]
			last.text, last.ended, last.hold = last.text+d.text, fact.Earlier(last.ended, d.ended), max(last.hold, d.hold)
		}
	}
	if versions := versionsOf(t, log); versions != nil {
		d.isWhole = true
		for _, version := range versions {
			decode(parsers.NewDecoder(agents, name, d), new(framing.Framer), version)
		}
	} else {
		decoder, framer := parsers.NewDecoder(agents, name, d), new(framing.Framer)
		for line := range bytes.Lines(log) {
			decode(decoder, framer, line)
		}
	}
	for i := len(writes) - 2; i >= 0; i-- {
		writes[i].at = cmp.Or(writes[i].at, writes[i+1].at)
	}
	return writes
}

// versionsOf gives a chat that is rewritten whole as it stood after each message, and nil for any other log.
func versionsOf(t testing.TB, log []byte) (versions [][]byte) {
	var chat struct {
		SessionID   string            `json:"sessionId"`
		ProjectHash string            `json:"projectHash"`
		StartTime   string            `json:"startTime"`
		LastUpdated string            `json:"lastUpdated"`
		Messages    []json.RawMessage `json:"messages"`
	}
	if json.Unmarshal(log, &chat) != nil || chat.ProjectHash == "" || len(chat.Messages) == 0 {
		return nil
	}
	all := chat.Messages
	for i, message := range all {
		var dated struct{ Timestamp string }
		must(t, json.Unmarshal(message, &dated))
		chat.Messages, chat.LastUpdated = all[:i+1], dated.Timestamp
		version, err := json.MarshalIndent(chat, "", "  ")
		must(t, err)
		versions = append(versions, version)
	}
	return append(versions, log)
}

// recording lists the writes of each log of a case.
func recording(t testing.TB, c corpus.Case) (logs [][]write) {
	files, agents := c.Logs(t), builtinAgents(t)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		log := files[name]
		if plain, isPacked := strings.CutSuffix(name, ".zst"); isPacked {
			var err error
			log, err = zstd.DecodeTo(nil, log)
			must(t, err)
			name = plain
		}
		if len(log) > 0 {
			logs = append(logs, writesOf(t, agents, name, log))
		}
	}
	return logs
}

// schedule merges logs by time, each lagging by a changing amount up to maxLag.
func schedule(logs [][]write, maxLag fact.Millis, random *rand.Rand) (all []write) {
	var begin fact.Time
	for _, log := range logs {
		begin = fact.Earlier(begin, log[0].at)
	}
	for _, log := range logs {
		log = slices.Clone(log)
		var lag fact.Millis
		var heldUntil fact.Time
		for i := range log {
			w := &log[i]
			w.at = cmp.Or(w.at, begin)
			if next := fact.Millis(random.Int64N(int64(maxLag) + 1)); w.introduces {
				lag = 0
			} else if random.IntN(3) == 0 && (next < lag || w.at > heldUntil) {
				lag = next
			}
			if w.ended != 0 {
				lag = max(min(lag, maxLag-fact.Millis(w.at-w.ended)), 0)
			}
			heldUntil = max(heldUntil, w.at.Add(w.hold))
			w.at = w.at.Add(lag)
		}
		for i := len(log) - 2; i >= 0; i-- {
			log[i].at = min(log[i].at, log[i+1].at)
		}
		all = append(all, log...)
	}
	slices.SortStableFunc(all, func(a, b write) int { return cmp.Compare(a.at, b.at) })
	return all
}

// longestLag leaves a second of the contract's wait for the difference between two sources' dates.
const longestLag = correlate.SourceWait - fact.Second

// player writes logs under a rig's eyes, and kills its daemon at random.
type player struct {
	*rig
	random *rand.Rand
	// skew is how far llmtail's clock is from the logs'.
	skew time.Duration
	// Each glance kills the daemon once in killEvery times.
	killEvery, kills int
	// skipsGlances is how many glances the daemon misses for each that it gets, on average. It then oversleeps its waits too.
	skipsGlances int
}

// glance lets the daemon see the files as they are now, unless it is down or dies.
func (p *player) glance() {
	if p.random.IntN(p.skipsGlances+1) > 0 {
		return
	}
	isKilled := p.random.IntN(p.killEvery) == 0
	switch p.kills += oneIf(isKilled); {
	case isKilled && p.random.IntN(2) == 0:
		p.killMidStep()
	case isKilled:
		p.kill()
	case p.daemon != nil || p.random.IntN(2) == 0:
		p.look()
	}
}

// play makes the writes at their times, some of them torn. after is called between writes.
func (p *player) play(writes []write, after func(write)) {
	p.clock = writes[0].at.UTC().Add(p.skew - time.Minute)
	p.look()
	for i, w := range writes {
		if at := w.at.UTC().Add(p.skew); p.skipsGlances > 0 {
			p.clock = at
		} else {
			p.wait(at.Sub(p.clock))
		}
		if w.isWhole {
			p.replace(w.name, "")
		}
		cut := 0
		if p.random.IntN(4) == 0 {
			cut = p.random.IntN(len(w.text))
			p.append(w.name, w.text[:cut])
			p.glance()
		}
		p.append(w.name, w.text[cut:])
		after(w)
		if i+1 == len(writes) || writes[i+1].at > w.at {
			p.glance()
		}
	}
}

// putAway does to a finished rollout what Codex may: it archives it, compresses it, or both.
func (p *player) putAway(name string) {
	home, _, isRollout := strings.Cut(name, "/sessions/")
	if !isRollout || !strings.HasPrefix(path.Base(name), "rollout-") {
		return
	}
	if p.random.IntN(2) == 0 {
		archived := home + "/archived_sessions/" + path.Base(name)
		p.rename(name, archived)
		name = archived
		p.glance()
	}
	if p.random.IntN(2) == 0 {
		p.replace(name+".zst", string(zstd.EncodeTo(nil, []byte(p.read(name)))))
		p.glance()
		must(p, os.Remove(p.path(name)))
		p.glance()
	}
}
