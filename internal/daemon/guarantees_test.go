package daemon

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"llmtail/emit/export"
	"llmtail/emit/otlp"
	"llmtail/internal/store"
	"llmtail/parsers/fact"
)

const oneDay = 24 * time.Hour

// padding takes many steps to read, on the smallest budget.
var padding = strings.Repeat(strings.Repeat(" ", 1<<10)+"\n", 4<<10)

// talk lets a second pass, and ends a request then.
func (r *rig) talk(c *chat, id string) {
	r.Helper()
	r.wait(time.Second)
	r.append(c.name(), c.turn(r.clock, id, 0))
}

// talkMany makes a request and a step for each id that it returns.
func (r *rig) talkMany(c *chat, prefix string, count int) (ids []string) {
	r.Helper()
	for i := range count {
		ids = append(ids, fmt.Sprint(prefix, i))
		r.talk(c, ids[i])
		r.look()
	}
	return ids
}

func (r *rig) expectCounted(want int) {
	r.Helper()
	if got := r.counted("llmtail.requests"); got != int64(want) {
		r.Errorf("counted %d requests, want %d", got, want)
	}
}

func (r *rig) entries(table store.Table) (count int) {
	for range r.daemon.store.Scan(table, nil, nil) {
		count++
	}
	return count
}

func TestAFirstStartExportsADayAndCountsNoneOfIt(t *testing.T) {
	r, c := newRig(t), newChat(1)
	r.append(c.name(), c.turn(epoch.Add(-25*time.Hour), "too old", 1)+c.turn(epoch.Add(-23*time.Hour), "old", 1))
	r.look()
	r.talk(c, "new")
	r.finish()
	r.expectRequests("old", "new")
	r.expectCounted(1)
	if retries := r.counted("llmtail.retries"); retries != 0 || len(r.sent.Records) != 1 {
		t.Errorf("counted %d retries and sent %d, want 0 and 1", retries, len(r.sent.Records))
	}
}

func TestSinceSetsOnlyTheFirstFloor(t *testing.T) {
	r, c := newRig(t), newChat(1)
	r.config.Filter.Since = fact.TimeOf(epoch.Add(-10 * oneDay))
	r.append(c.name(), c.turn(epoch.Add(-11*oneDay), "too old", 0)+c.turn(epoch.Add(-9*oneDay), "old", 0))
	r.look()
	r.kill()
	r.talk(c, "while down")
	r.wait(40 * oneDay)
	r.config.Filter.Since = fact.TimeOf(r.clock.Add(-time.Hour))
	r.finish()
	r.expectRequests("old", "while down")
	r.expectCounted(1)
}

func TestAKillBeforeTheCommitCountsNothingTwice(t *testing.T) {
	r, c := newRig(t), newChat(1)
	r.look()
	instance := r.daemon.life.Instance
	r.talk(c, "a")
	r.killMidStep()
	r.look()
	r.kill()
	r.finish()
	r.expectRequests("a")
	r.expectCounted(1)
	if r.daemon.life.Instance != instance {
		t.Error("service.instance.id changed")
	}
}

func TestAFailureWithNoSequelWaitsThroughARestart(t *testing.T) {
	r, c := newRig(t), newChat(1)
	r.look()
	r.append(c.name(), c.prompt(epoch)+c.failure(epoch.Add(time.Second), 503))
	r.look()
	r.wait(10 * time.Minute)
	r.kill()
	r.look()
	r.wait(5*time.Minute - time.Second)
	r.expectRequests()
	r.wait(time.Second)
	if sent := r.sent.Named(".llm_request"); len(sent) != 1 || !sent[0].Failed {
		t.Errorf("got %v", sent)
	}
}

func TestAllBytesAreReadBeforeAWaitEnds(t *testing.T) {
	r, c := newRig(t), newChat(1)
	r.look()
	r.append(c.name(), c.prompt(epoch)+c.failure(epoch.Add(time.Second), 503))
	r.look()
	r.kill()
	r.append(c.name(), padding+c.answer(epoch.Add(time.Minute), "retried"))
	r.wait(time.Hour)
	r.start()
	r.daemon.readBudget = 1
	r.finish()
	r.expectRequests("retried")
}

func TestACopyIsLateAndAddsNothing(t *testing.T) {
	r, c := newRig(t), newChat(1)
	r.look()
	r.talk(c, "a")
	r.finish()
	r.wait(20 * oneDay)
	r.append("restored/chat.jsonl", "\n"+r.read(c.name()))
	r.finish()
	r.expectCounted(1)
	if len(r.sent.Named(".llm_request")) != 1 || r.own("late_facts_total") == 0 {
		t.Errorf("sent %v, and counted %v as late", r.sent.Spans, r.own("late_facts_total"))
	}
}

func TestPruningEmptiesTheStateAndTheFloorKeepsOldRequestsOut(t *testing.T) {
	r, c := newRig(t), newChat(1)
	r.look()
	ids := r.talkMany(c, "a", 5)
	r.finish()
	if r.entries(receiptTable) == 0 || r.entries(pileTable) != 1 {
		t.Fatal("there is nothing to prune")
	}
	r.wait(32 * oneDay)
	r.look()
	if n := r.entries(receiptTable); n != 0 {
		t.Errorf("%d receipts are left", n)
	}
	r.kill()
	r.append("restored/chat.jsonl", "\n"+r.read(c.name()))
	r.finish()
	r.expectCounted(len(ids))
	if sent := len(r.sent.Named(".llm_request")); sent != len(ids) {
		t.Errorf("sent %d requests, want %d", sent, len(ids))
	}
	r.wait(92 * oneDay)
	r.look()
	for _, table := range []store.Table{inboxTable, pileTable, linkTable, receiptTable, claimTable, queueTable} {
		if n := r.entries(table); n != 0 {
			t.Errorf("%s has %d entries left", table, n)
		}
	}
}

func TestAClockThatWasYearsAheadDoesNotStopTheExport(t *testing.T) {
	r, c := newRig(t), newChat(1)
	r.look()
	r.wait(300 * oneDay)
	r.finish()
	r.clock = epoch
	r.look()
	r.talk(c, "a")
	r.look()
	r.expectRequests("a")
	r.expectCounted(1)
	r.expectLoggedOnce("the clock was set back")
}

func TestRotationDuringAnOutageLosesNothing(t *testing.T) {
	r, c := newRig(t), newChat(1)
	r.isOffline = true
	r.look()
	var ids []string
	for i := range 5 {
		ids = append(ids, r.talkMany(c, fmt.Sprint(i, "-"), 2)...)
		r.rename(c.name(), c.name()+".1")
		r.kill()
	}
	r.replace(c.name()+".1", "")
	r.isOffline = false
	r.finish()
	r.expectRequests(ids...)
	if left := r.own("queue_bytes"); left != 0 {
		t.Errorf("%v bytes are still queued", left)
	}
}

func TestAFullQueuePausesReadingAndLosesNothing(t *testing.T) {
	r, c := newRig(t), newChat(1)
	r.isOffline, r.config.QueueBytes = true, 5000
	r.look()
	ids := r.talkMany(c, "a", 30)
	if queued := r.own("queue_bytes"); queued > 2*5000 || r.own("paused") != 1 || len(r.daemon.problems()) != 1 {
		t.Errorf("%v bytes are queued, with the problems %q", queued, r.daemon.problems())
	}
	r.expectLoggedOnce("the queue is full")
	r.isOffline = false
	for range 3 {
		r.finish()
	}
	r.expectRequests(ids...)
	r.expectCounted(len(ids))
}

func TestAFullQueueShedsOnlyASignalThatTheDestinationLacks(t *testing.T) {
	for _, logsWork := range []bool{true, false} {
		r, c := newRig(t), newChat(1)
		r.isOffline, r.config.QueueBytes = true, 5000
		r.look()
		for _, l := range r.daemon.queue.lanes {
			if l.report.hasSucceeded = logsWork && l.signal == otlp.Logs; !l.report.hasSucceeded {
				l.report.failure.Verdict = export.Unsupported
			}
		}
		r.talkMany(c, "a", 30)
		if isPaused, dropped := r.own("paused") == 1, r.own("dropped_items_total"); isPaused == logsWork || dropped > 0 != logsWork {
			t.Errorf("logs work: %v, yet paused: %v, dropped: %v", logsWork, isPaused, dropped)
		}
	}
}

func TestDriftIsWarnedOfOnceAndCounted(t *testing.T) {
	r := newRig(t)
	for n := range 2 {
		c := newChat(n)
		r.append(c.name(), strings.ReplaceAll(c.turn(epoch, "a", 0), "uiEvent", "renamed"))
	}
	r.look()
	r.wait(time.Minute)
	r.look()
	r.expectLoggedOnce("its format has probably changed")
	if got := r.own("files_drifted"); got != 2 {
		t.Errorf("%v files have drifted, want 2", got)
	}
}

func TestABacklogStarvesNoSession(t *testing.T) {
	r, early, late := newRig(t), newChat(1), newChat(2)
	r.look()
	r.daemon.stepItems = 1
	r.daemon.readBudget *= 32
	r.talk(early, "a")
	r.talk(late, "b")
	r.daemon.Rescan()
	r.step()
	r.append(early.name(), early.turn(r.clock, "c", 0))
	r.daemon.Rescan()
	r.step()
	r.expectRequests("a", "b")
}

func TestTooManySessionsSettleEarlyAndOnlyForTheirOwner(t *testing.T) {
	r, quiet := newRig(t), newChat(0)
	r.look()
	r.daemon.sessions.maxInUse = 20
	r.append("home/bob/"+quiet.name(), quiet.prompt(epoch)+quiet.failure(epoch.Add(time.Second), 503))
	r.look()
	ids := []string{"retried"}
	for n := 1; n <= 100; n++ {
		ids = append(ids, fmt.Sprint("a", n))
		r.wait(time.Second)
		r.append("home/eve/.qwen/endless.jsonl", newChat(n).turn(r.clock, ids[n], 0))
		if n%10 == 0 {
			r.look()
			r.look()
		}
		if held := r.own("sessions_active"); held > 20 {
			t.Fatalf("%v sessions are in memory", held)
		}
	}
	r.append("home/bob/"+quiet.name(), quiet.answer(r.clock, "retried"))
	r.finish()
	r.expectRequests(ids...)
	r.expectLoggedOnce("too many sessions")
}
