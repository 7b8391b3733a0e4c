package report

import (
	"math"
)

// Verdict says how a figure compares with the baseline.
type Verdict string

// A change is clear if a two-sided test at the 1% level finds it and the figure moved by 5% or more.
const (
	Worse   Verdict = "worse"
	Better  Verdict = "better"
	Similar Verdict = "similar"
	TooFew  Verdict = "too_few"
)

const (
	fewestCompared = 8
	clearScore     = 2.576
	clearChange    = 0.05
)

// Change compares one figure of one group with the baseline.
type Change struct {
	// Figure is a field of a request, of which Before and Now are medians, or else retry_rate or failure_rate.
	Figure      string  `json:"figure"`
	Before      float64 `json:"before"`
	Now         float64 `json:"now"`
	CountBefore int     `json:"count_before"`
	CountNow    int     `json:"count_now"`
	Verdict     Verdict `json:"verdict"`

	title  string
	isRate bool
	spell  func(float64) string
}

// Changes compares the figures that both periods have. Days are compared with the whole baseline.
func (r *Report) Changes(now *Stats) []Change {
	if r.Baseline == nil {
		return nil
	}
	before := r.Baseline.groups[now.Key]
	if now == &r.Total || r.by == "day" {
		before = &r.Baseline.Total
	}
	if before == nil {
		return nil
	}
	var changes []Change
	for figure := range figureCount {
		if a, b := &before.Figures[figure], &now.Figures[figure]; a.Len() > 0 && b.Len() > 0 {
			changes = append(changes, compareFigure(figure, a, b))
		}
	}
	if before.Retried.Count > 0 && now.Retried.Count > 0 {
		changes = append(changes, compareRate("retry_rate", "retried", before.Retried, now.Retried))
	}
	if before.Requests > 0 && now.Requests > 0 {
		changes = append(changes, compareRate("failure_rate", "failed", Sum{before.Requests, int64(before.Failures)}, Sum{now.Requests, int64(now.Failures)}))
	}
	return changes
}

func compareFigure(figure Figure, before, now *Sample) Change {
	c := Change{
		Figure: figureNames[figure].field, title: figureNames[figure].title + " p50", spell: figure.spell,
		Before: figure.value(before.Percentile(50).Value), CountBefore: before.Len(),
		Now: figure.value(now.Percentile(50).Value), CountNow: now.Len(),
	}
	c.judge(now.shift(before), figure != Speed)
	return c
}

// compareRate uses the z test for two proportions.
func compareRate(field, title string, before, now Sum) Change {
	n, m := float64(before.Count), float64(now.Count)
	c := Change{
		Figure: field, title: title, isRate: true, spell: spellShare,
		Before: float64(before.Total) / n, CountBefore: before.Count, Now: float64(now.Total) / m, CountNow: now.Count,
	}
	pooled := float64(before.Total+now.Total) / (n + m)
	c.judge((c.Now-c.Before)/math.Sqrt(pooled*(1-pooled)*(1/n+1/m)), true)
	return c
}

func (c *Change) judge(score float64, isMoreWorse bool) {
	hasRisen := score > clearScore && c.Now > c.Before*(1+clearChange)
	hasFallen := score < -clearScore && c.Now < c.Before*(1-clearChange)
	switch {
	case min(c.CountBefore, c.CountNow) < fewestCompared:
		c.Verdict = TooFew
	case !hasRisen && !hasFallen:
		c.Verdict = Similar
	case hasRisen == isMoreWorse:
		c.Verdict = Worse
	default:
		c.Verdict = Better
	}
}
