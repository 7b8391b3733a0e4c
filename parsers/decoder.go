package parsers

import (
	"errors"
	"strings"
	"unsafe"

	"llmtail/parsers/jsonview"
)

// Decoder turns the lines of one file into facts. It finds the records in them, recognises their
// format, and keeps that format's parser. It is not safe for concurrent use.
type Decoder struct {
	agents []*Agent
	sink   Sink
	record Record
	// readers has one entry for each format met in the file.
	readers []*reader
	// current is the reader of each stream's latest recognised record.
	current  [2]*reader
	indented indentedObject
}

type reader struct {
	parser Parser
	out    Output
}

// NewDecoder starts on a file. Formats are tried in the order of agents.
func NewDecoder(agents []*Agent, path string, sink Sink) *Decoder {
	return &Decoder{agents: agents, sink: sink, record: Record{Path: path}}
}

// Line reads one whole line.
func (d *Decoder) Line(line Line) {
	d.record.Stream, d.record.Stamp = line.Stream, line.Stamp
	text := line.Text
	if r := d.current[line.Stream]; len(text) >= SkimBytes && r != nil && !d.indented.isOpen {
		if skimmer, ok := r.parser.(Skimmer); ok && skimmer.AddsNothing(text) {
			return
		}
	}
	if line.IsPlain && !strings.HasSuffix(text, "\x00") {
		d.piece(text)
		return
	}
	for {
		before, after, found := strings.Cut(text, "\x00")
		d.piece(before)
		if !found {
			return
		}
		if d.expectsJSON() {
			d.sink.Skipped(NULRun)
		}
		text = strings.TrimLeft(after, "\x00")
	}
}

// Tail offers a followed file's last line, which has no line end yet. It reads the line and
// returns true only if more bytes could not change its meaning.
func (d *Decoder) Tail(line Line) bool {
	text := strings.TrimPrefix(line.Text, byteOrderMark)
	isWhole := d.indented.isOpen && text == "}"
	if !isWhole && !d.indented.isOpen && !d.expectsText(line.Stream) && strings.HasSuffix(text, "}") {
		_, rest, err := d.record.doc.Scan(text)
		isWhole = err == nil && rest == ""
	}
	if isWhole {
		d.Line(line)
	}
	return isWhole
}

// MidRecord reports whether the lines so far end inside an indented object. Those lines are not
// part of the saved state, so a follower resumes at the line that made this true.
func (d *Decoder) MidRecord() bool { return d.indented.isOpen }

// Flush states the presence gathered so far. Call it after each run of lines.
func (d *Decoder) Flush() {
	for _, r := range d.readers {
		r.out.flush()
	}
}

// Finish ends the file for good.
func (d *Decoder) Finish() {
	d.abandonIndented()
	d.Flush()
}

// Recognised is a format that a file turned out to hold.
type Recognised struct {
	Agent  *Agent
	Format *Format
	Yield  Yield
}

// Formats lists the formats recognised so far.
func (d *Decoder) Formats() []Recognised {
	formats := make([]Recognised, len(d.readers))
	for i, r := range d.readers {
		formats[i] = Recognised{r.out.agent, r.out.format, r.out.yield}
	}
	return formats
}

// Irrelevant reports that the file is a known one that adds nothing, so the rest need not be read.
func (d *Decoder) Irrelevant() bool {
	return len(d.readers) == 1 && d.readers[0].parser == nil && d.record.Stamp == 0
}

const byteOrderMark = "\uFEFF"

// Borrow views a line as a string without copying it. Parsers copy the little that they keep.
func Borrow(line []byte) string { return unsafe.String(unsafe.SliceData(line), len(line)) }

func (d *Decoder) expectsText(stream Stream) bool {
	r := d.current[stream]
	return r != nil && (r.out.format.Text || stream == Stderr && r == d.current[Stdout])
}

func (d *Decoder) expectsJSON() bool {
	return d.current[d.record.Stream] != nil && !d.expectsText(d.record.Stream)
}

// trimEnd is quicker than TrimRight with several characters, which builds a set on each call.
func trimEnd(text string) string {
	for end := len(text); end > 0; end-- {
		if text[end-1] > ' ' {
			return text[:end]
		}
	}
	return ""
}

// piece reads a line, or the part of one between runs of NULs.
func (d *Decoder) piece(text string) {
	if len(text) > 1 && text[0] == '{' && text[len(text)-1] == '}' && !d.indented.isOpen && !d.expectsText(d.record.Stream) {
		// The usual line needs no trimming.
		d.objects(text)
		return
	}
	text = strings.TrimPrefix(trimEnd(text), byteOrderMark)
	if d.expectsText(d.record.Stream) {
		if d.text(text) != Foreign {
			return
		}
	} else if d.continueIndented(text) {
		return
	}
	switch start := strings.TrimLeft(text, " \t"); {
	case start == "":
	case text == "{":
		d.indented.open(d.record.Stream)
	case start[0] == '{':
		d.objects(start)
	default:
		d.record.JSON, d.record.Text = jsonview.Value{}, text
		if !d.recognise() && d.expectsJSON() {
			d.stray(text)
		}
	}
}

func (d *Decoder) text(text string) Reading {
	d.record.JSON, d.record.Text = jsonview.Value{}, text
	return d.parse(d.current[d.record.Stream])
}

// stray reads a line of a JSON log that does not open as JSON.
func (d *Decoder) stray(text string) {
	if r := d.current[d.record.Stream]; r.out.format.WithStderr {
		// A terminal, kubectl and 2>&1 all merge stderr into stdout.
		d.record.Stream = Stderr
		d.parse(r)
		d.record.Stream = Stdout
		return
	}
	if d.record.Stamp != 0 && !strings.HasSuffix(text, "}") {
		// Anything in a container may print.
		d.sink.Skipped(Foreign)
		return
	}
	d.salvage(text, Damaged)
}

// objects reads the records of a line: usually one, but a lost line end glues several.
func (d *Decoder) objects(text string) {
	if rest, err := d.wholeObjects(text); errors.Is(err, jsonview.ErrTooDeep) {
		d.salvage(rest, TooDeep)
	} else if err != nil {
		d.salvage(rest, Damaged)
	}
}

func (d *Decoder) wholeObjects(text string) (rest string, err error) {
	for text != "" {
		if d.record.JSON, text, err = d.record.doc.Scan(text); err != nil {
			return text, err
		}
		d.record.Text = ""
		if r := d.current[d.record.Stream]; (!d.expectsJSON() || d.parse(r) == Foreign) && !d.recognise() && r != nil {
			d.sink.Skipped(Foreign)
		}
		if text != "" {
			text = strings.TrimLeft(text, " \t\r\n"+byteOrderMark)
		}
	}
	return "", nil
}

// salvage counts the damage that opens text and reads the whole records that follow it.
func (d *Decoder) salvage(text string, reason Reading) {
	_, _ = d.wholeObjects(text[d.record.doc.LastObjects(text):]) // They have been checked.
	if d.expectsJSON() || reason == TooDeep {
		d.sink.Skipped(reason)
	}
}

func (d *Decoder) parse(r *reader) Reading {
	if r.parser == nil {
		return Foreign
	}
	reading := r.parser.Parse(&d.record, &r.out)
	if d.record.JSON.MetUnclearTime() && reading != Foreign {
		reading = UnclearTime
	}
	if reading != Understood && reading != Foreign {
		d.sink.Skipped(reading)
	}
	return reading
}

// recognise hands the record, and its stream from here on, to the first format that claims it.
func (d *Decoder) recognise() bool {
	isText := !d.record.JSON.Exists()
	for _, agent := range d.agents {
		for _, format := range agent.Formats {
			if format.Text != isText || !format.Recognise(&d.record) {
				continue
			}
			r := d.reader(agent, format)
			if d.current[d.record.Stream] != r {
				if d.record.Stream == Stdout && d.current[Stderr] == d.current[Stdout] {
					d.current[Stderr] = nil
				}
				d.current[d.record.Stream] = r
				if format.WithStderr {
					d.current[Stderr] = r
				}
				d.parse(r)
			}
			return true
		}
	}
	return false
}

func (d *Decoder) reader(agent *Agent, format *Format) *reader {
	for _, r := range d.readers {
		if r.out.format == format {
			return r
		}
	}
	r := &reader{out: Output{agent: agent, format: format, sink: d.sink}}
	if format.New != nil {
		r.parser = format.New()
	}
	d.readers = append(d.readers, r)
	return r
}
