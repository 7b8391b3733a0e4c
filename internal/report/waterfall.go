package report

import (
	"cmp"
	"fmt"
	"slices"

	"llmtail/correlate"
	"llmtail/internal/rows"
	"llmtail/internal/terminal"
	"llmtail/parsers/fact"
	"llmtail/timing"
)

// StepKind says what a step of a waterfall is.
type StepKind string

// Attempts, backoffs and the two halves of a stream are the steps of a request.
const (
	RequestStep  StepKind = "request"
	AttemptStep  StepKind = "attempt"
	BackoffStep  StepKind = "backoff"
	StreamStep   StepKind = "stream"
	ToolStep     StepKind = "tool"
	SubagentStep StepKind = "subagent"
)

// Step is one row of a waterfall, with the rows under it.
type Step struct {
	Kind  StepKind
	Label string
	// ID is a request's, tool call's or sub-agent's.
	ID correlate.ID
	// Start is the earliest moment known. Length is unknown if that may not be the real start.
	Start, End fact.Time
	Length     fact.Number
	Segments   []timing.Segment
	Note       terminal.Text
	Steps      []*Step
}

// Waterfall lists a prompt's steps by their starts. A sub-agent holds its own.
func Waterfall(p *timing.Prompt) []*Step {
	root, threads := &Step{}, map[correlate.ID]*Step{}
	for _, sub := range p.Subagents {
		threads[sub.ID] = &Step{
			Kind: SubagentStep, Label: "sub-agent " + sub.Subagent, ID: sub.ID, Start: cmp.Or(sub.Start, sub.End), End: sub.End,
			Length: sub.End.Since(sub.Start), Note: terminal.Plain.Of(terminal.Counted(sub.Requests, "request")),
		}
		root.Steps = append(root.Steps, threads[sub.ID])
	}
	place := func(parent correlate.ID, step *Step) {
		thread := cmp.Or(threads[parent], root)
		thread.Steps = append(thread.Steps, step)
	}
	for i := range p.Requests {
		r := p.Requests[i]
		if threads[r.Parent] != nil {
			// The row above names the sub-agent already.
			r.Request = new(*r.Request)
			r.Subagent = ""
		}
		place(r.Parent, requestStep(&r))
	}
	for _, tool := range p.Tools {
		place(tool.Parent, toolStep(tool))
	}
	for _, thread := range threads {
		sortSteps(thread.Steps)
		for _, step := range thread.Steps {
			thread.Segments = append(thread.Segments, step.Segments...)
		}
	}
	sortSteps(root.Steps)
	return root.Steps
}

func sortSteps(steps []*Step) {
	slices.SortStableFunc(steps, func(a, b *Step) int { return cmp.Compare(a.Start, b.Start) })
}

func toolStep(tool *correlate.Tool) *Step {
	step := &Step{Kind: ToolStep, Label: "tool " + tool.Name, ID: tool.ID, Start: fact.Earlier(tool.Start, tool.End), End: tool.End}
	if tool.Start <= tool.End {
		step.Length = tool.End.Since(tool.Start)
	}
	if segment, isTimed := timing.ToolSegment(tool); isTimed {
		step.Segments = []timing.Segment{segment}
	}
	if tool.AwaitsPerson {
		step.Note = terminal.Dim.Of("waited for a person")
	} else if !tool.Success {
		step.Note = terminal.Red.Of("failed")
	}
	return step
}

func requestStep(r *timing.Request) *Step {
	step := &Step{
		Kind: RequestStep, Label: cmp.Or(r.Model, "request"), ID: r.ID, Start: r.Began(), End: r.End(), Length: r.Timing.Duration,
		Segments: r.AppendSegments(nil), Note: rows.Summary(r),
	}
	if r.Side {
		step.Label += " (side)"
	}
	if len(r.Attempts) == 1 {
		return step
	}
	for i, attempt := range r.Attempts[:len(r.Attempts)-1] {
		failure := terminal.Join(terminal.Red.Of(rows.Failure(attempt.Error)), terminal.Dim.Of(" "+rows.Message(attempt.Error)))
		step.add(AttemptStep, fmt.Sprintf("attempt %d", i+1), timing.Segment{Phase: timing.Retrying, Start: attempt.Start, End: attempt.End}).Note = failure
		if attempt.Delay.Known {
			backoff := timing.Segment{Phase: timing.Retrying, Start: attempt.End, End: attempt.End.Add(fact.Millis(attempt.Delay.Value))}
			step.add(BackoffStep, "backoff", backoff).Length = attempt.Delay
		}
	}
	for _, segment := range step.Segments {
		lead := ""
		if r.HidesBackoff() && segment.Phase != timing.Generating {
			lead = "backoff + "
		}
		switch segment.Phase {
		case timing.Retrying:
		case timing.Unsplit:
			step.add(AttemptStep, fmt.Sprintf("%sattempt %d", lead, len(r.Attempts)), segment).Note = rows.Outcome(r.Request)
		default:
			step.add(StreamStep, lead+streamLabels[segment.Phase], segment)
		}
	}
	return step
}

var streamLabels = [timing.PhaseCount]string{timing.Waiting: "first token", timing.BeforeOutput: "first output", timing.Generating: "generating"}

// add appends a part of a request. Either end of its segment may be unknown.
func (s *Step) add(kind StepKind, label string, segment timing.Segment) *Step {
	part := &Step{Kind: kind, Label: label, Start: fact.Earlier(segment.Start, segment.End), End: max(segment.Start, segment.End)}
	if length := segment.End.Since(segment.Start); length.Known && length.Value >= 0 {
		part.Length, part.Segments = length, []timing.Segment{segment}
	}
	s.Steps = append(s.Steps, part)
	return part
}
