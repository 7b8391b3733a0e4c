package follow

import (
	"slices"
)

// maxGoneParts is how many vanished parts a log remembers, in case they come back under another name.
const maxGoneParts = 4

// arrange puts the parts in their files' order.
func (v *visit) arrange(found map[*file]*part) {
	var parts []*part
	isAfterNew, isOutOfOrder := false, false
	for _, x := range v.files {
		if p := found[x]; p != nil && x.twin == nil {
			v.LastID++
			p.ID = v.LastID
			v.bind(p, x)
			isAfterNew = isAfterNew || !p.IsIgnored
		}
		if x.part != nil {
			parts = append(parts, x.part)
			isOutOfOrder = isOutOfOrder || isAfterNew && x.part.IsBegun
		}
	}
	v.Parts = v.withGoneParts(parts)
	if isOutOfOrder {
		v.startOver()
	}
	if len(v.Parts) > 0 {
		v.byName[v.name()] = v.log
		v.noteChange(v.log)
	}
}

// withGoneParts adds the newest of the parts that have no file, each behind the part that it followed.
func (v *visit) withGoneParts(parts []*part) []*part {
	gone := 0
	for _, p := range v.Parts {
		if p.file == nil {
			gone++
		}
	}
	at := 0
	for _, p := range v.Parts {
		if hasJustLostFile(p) {
			v.lose(p)
		}
		switch {
		case p.file != nil:
			at = slices.Index(parts, p) + 1
		case gone > maxGoneParts:
			gone--
			v.abandon(v.log, p)
			v.release(p)
		default:
			parts = slices.Insert(parts, at, p)
			at++
		}
	}
	return parts
}

// lose notes that no file holds a part any more.
func (v *visit) lose(p *part) {
	p.IsGone = true
	v.strand(p)
	if p.stray != nil {
		info, err := p.stray.Stat()
		p.IsRotated = p.IsRotated || err == nil && hasName(info)
	} else {
		v.abandon(v.log, p)
	}
}

// startOver reads the whole log again, because an older file has turned up behind those already read.
func (v *visit) startOver() {
	v.stopUnpacking(v.log)
	v.goBackTo(nil)
	for _, p := range v.Parts {
		if p.file != nil {
			p.rewind()
		}
	}
}
