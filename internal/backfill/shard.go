package backfill

import (
	"fmt"
	"net/url"
	"strconv"
	"strings"
)

// Shard is one part of the input. The zero Shard is all of it.
type Shard struct{ Index, Count int }

// ParseShard reads I/N. For N or /N, the index is jobIndex, which an Indexed Job gives as JOB_COMPLETION_INDEX.
func ParseShard(text, jobIndex string) (Shard, error) {
	if text == "" {
		return Shard{}, nil
	}
	index, count, hasSlash := strings.Cut(text, "/")
	if !hasSlash {
		index, count = "", text
	}
	var s Shard
	var err error
	if s.Count, err = strconv.Atoi(strings.TrimSpace(count)); err != nil || s.Count < 1 {
		return Shard{}, fmt.Errorf("%q is not I/N, such as 0/4", text)
	}
	if index == "" {
		if index = jobIndex; index == "" {
			return Shard{}, fmt.Errorf("%q has no index and JOB_COMPLETION_INDEX is not set: write I/N, such as 0/%d", text, s.Count)
		}
	}
	if s.Index, err = strconv.Atoi(strings.TrimSpace(index)); err != nil || s.Index < 0 || s.Index >= s.Count {
		return Shard{}, fmt.Errorf("the index %q is not from 0 to %d", index, s.Count-1)
	}
	return s, nil
}

// Writer is what tells one backfill's metrics from another's. It holds nothing of the machine
// that only does the work, so that a run from elsewhere repeats the points and does not double them.
type Writer struct {
	// User is set when the logs are those of the default locations.
	Host, User, ID string
	Shard          Shard
}

// Instance is the writer's service.instance.id.
func (w Writer) Instance() string {
	instance := "backfill"
	add := func(key, value string) {
		if value != "" {
			instance += "," + key + "=" + url.PathEscape(value)
		}
	}
	add("host", w.Host)
	add("user", w.User)
	add("id", w.ID)
	if w.Shard.Count > 1 {
		add("shard", fmt.Sprintf("%d-of-%d", w.Shard.Index, w.Shard.Count))
	}
	return instance
}
