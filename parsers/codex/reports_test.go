package codex_test

import (
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"llmtail/parsers/parsertest"
)

// Other readers count a parent's usage again for each child that replays it.
func TestReplayedHistoryCountsOnce(t *testing.T) {
	parentTurn := func(at func(ms int) int) []string {
		return []string{
			meta(at(0), mainThread, object{}), eventMsg(at(1), "task_started", object{"turn_id": id(1)}),
			answer(at(900)), tokenCount(at(901), 100, 100), eventMsg(at(1500), "turn_aborted", object{}),
		}
	}
	original := func(ms int) int { return ms }
	for name, dating := range map[string]func(int) int{
		"original times": original,
		"new times":      func(int) int { return 5000 },
		"slow copy":      func(ms int) int { return 5000 + 2*ms },
	} {
		for _, isSubagent := range []bool{false, true} {
			t.Run(name, func(t *testing.T) {
				files := parsertest.Files{rolloutPath(mainThread): parsertest.Lines(parentTurn(original)...)}
				wants := []row{{"session_id": mainThread}}
				for i, child := range []string{id(4999), id(5000)} {
					origin, want := object{"forked_from_id": mainThread}, row{"session_id": child, "subagent": nil, "input_tokens": 40}
					if isSubagent {
						origin, want["session_id"], want["subagent"] = spawnedBy(mainThread), mainThread, child
					}
					lines := append([]string{meta(5000, child, origin)}, parentTurn(dating)...)
					lines = append(lines, turn(9000), tokenCount(9100, 100, 100), answer(9900+i), tokenCount(9902, 150, 50))
					files[rolloutPath(child)], wants = parsertest.Lines(lines...), append(wants, want)
				}
				parsertest.Expect(t, rows(t, files), wants...)
			})
		}
	}
}

func TestRepeatedTotalIsNoRequest(t *testing.T) {
	files := mainRollout(turn(1), tokenCount(1000, 100, 100), tokenCount(2000, 100, 100), tokenCount(3000, 200, 100))
	parsertest.Expect(t, rows(t, files), row{"input_tokens": 90}, row{"input_tokens": 90})
}

func TestMovedAndCompressedRolloutsCountOnce(t *testing.T) {
	path := rolloutPath(mainThread)
	first := mainRollout(turn(1), answer(900), usageRecord(901, 100), tokenCount(902, 100, 100), complete(903))[path]
	resumed := first + parsertest.Lines(turn(5000), answer(5900), usageRecord(5901, 50))
	encoder, err := zstd.NewWriter(nil)
	if err != nil {
		t.Fatal(err)
	}
	packed := string(encoder.EncodeAll([]byte(first), nil))
	one := row{"id": rows(t, parsertest.Files{path: first})[0]["id"], "input_tokens": 90}

	parsertest.Expect(t, rows(t, parsertest.Files{path + ".zst": packed}), one)
	parsertest.Expect(t, rows(t, parsertest.Files{path: first, path + ".zst": packed}), one)
	archived := strings.Replace(path, "sessions/2027/01/02", "archived_sessions", 1)
	parsertest.Expect(t, rows(t, parsertest.Files{archived: resumed, path + ".zst": packed}), one, row{"input_tokens": 40})
}
