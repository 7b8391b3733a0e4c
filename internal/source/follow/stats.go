package follow

import (
	"llmtail/parsers"
)

// Stats is a snapshot. Its counters start at zero with each Follower.
type Stats struct {
	// Files counts the files in view, Recognised the logs that hold a known format, and Open the descriptors held.
	Files, Recognised, Open int
	// Unreadable counts the files and folders that cannot be read now.
	Unreadable int
	// Drifted counts the logs that show answers but yield no requests.
	Drifted int
	// Unwatched counts the folders that rely on scans alone.
	Unwatched int
	// BytesBehind is known to exist and not read yet.
	BytesBehind int64
	BytesRead   int64
	// BytesAbandoned vanished before they could be read.
	BytesAbandoned int64
	Skipped        [parsers.ReadingCount]int64
}

// Stats costs a pass over the logs in memory, and no I/O.
func (f *Follower) Stats() Stats {
	stats := f.stats
	stats.Files, stats.Unreadable = f.fileCount, len(f.unreadable)
	stats.Open += len(f.unpacking)
	for _, d := range f.folders {
		if !d.isWatched {
			stats.Unwatched++
		}
	}
	for _, l := range f.logs {
		if l.IsRecognised && len(l.files) > 0 {
			stats.Recognised++
		}
		if l.IsDrifted && len(l.files) > 0 {
			stats.Drifted++
		}
		for _, x := range l.files {
			if l.isQueued {
				stats.BytesBehind += x.bytesBehind()
			}
		}
	}
	return stats
}

// BytesRead is that one figure of Stats, at no cost.
func (f *Follower) BytesRead() int64 { return f.stats.BytesRead }
