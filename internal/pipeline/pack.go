package pipeline

import (
	"bytes"
	"slices"
	"sync"

	"llmtail/parsers"
	"llmtail/parsers/fact"
)

type sessionKey struct {
	agent *parsers.Agent
	id    string
}

// block is a run of one file's facts about one session, packed.
type block struct {
	session     sessionKey
	origin      *fact.Origin
	data        []byte
	count       int
	first, last fact.Time
}

const (
	// maxOpenBlocks bounds the memory for a file in which many sessions interleave.
	maxOpenBlocks = 64
	// maxBlockBytes lets a long session be unpacked a part at a time.
	maxBlockBytes = 32 << 10
)

// packer packs one file's facts.
type packer struct {
	origin  *fact.Origin
	open    []*openBlock
	done    []*block
	parents map[sessionKey]string
}

type openBlock struct {
	block
	encoder fact.Packer
	// attempt is held back, because its next revision usually replaces it.
	attempt fact.Fact
}

var openBlocks = sync.Pool{New: func() any { return new(openBlock) }}

func newPacker(origin *fact.Origin) *packer { return &packer{origin: origin} }

func (p *packer) add(agent *parsers.Agent, f *fact.Fact) {
	key := sessionKey{agent, f.Session}
	if f.Kind == fact.Child {
		if p.parents == nil {
			p.parents = map[sessionKey]string{}
		}
		p.parents[key] = f.Name
		return
	}
	b := p.blockFor(key)
	if f.Kind != fact.Attempt {
		b.append(f)
		return
	}
	if held := &b.attempt; held.Kind != 0 && (held.Key != f.Key || held.Thread != f.Thread || held.Source != f.Source || held.Revision > f.Revision) {
		b.append(held)
	}
	b.attempt = *f
}

func (b *openBlock) append(f *fact.Fact) {
	b.data, b.count = b.encoder.Append(b.data, f), b.count+1
	b.first, b.last = fact.Earlier(b.first, f.Beginning()), max(b.last, f.Latest())
}

func (p *packer) blockFor(key sessionKey) *openBlock {
	for i, b := range slices.Backward(p.open) {
		if b.session != key {
			continue
		}
		if len(b.data) < maxBlockBytes {
			return b
		}
		p.close(i)
		break
	}
	if len(p.open) == maxOpenBlocks {
		p.close(0)
	}
	b := openBlocks.Get().(*openBlock)
	*b = openBlock{block: block{session: key, origin: p.origin, data: b.data[:0]}}
	p.open = append(p.open, b)
	return b
}

func (p *packer) close(i int) {
	b := p.open[i]
	if b.attempt.Kind != 0 {
		b.append(&b.attempt)
	}
	done := b.block
	done.data = bytes.Clone(b.data)
	p.done, p.open = append(p.done, &done), slices.Delete(p.open, i, i+1)
	openBlocks.Put(b)
}

func (p *packer) finish() ([]*block, map[sessionKey]string) {
	for len(p.open) > 0 {
		p.close(0)
	}
	return p.done, p.parents
}

func (b *block) unpack(facts []fact.Fact) []fact.Fact {
	facts, err := fact.Unpack(facts, b.data, b.origin)
	must(err)
	return facts
}

// must is for decoding what only this process has encoded.
func must(err error) {
	if err != nil {
		panic(err)
	}
}
