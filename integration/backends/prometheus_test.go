//go:build integration && linux

package backends

import (
	"errors"
	"fmt"
	"math"
	"net/url"
	"strconv"
	"time"
)

// query returns the values of an instant query. A NaN is no value, and a warning is an error.
func (s *site) query(expression string, at time.Time) (values []float64, err error) {
	var answer struct {
		Warnings []string
		Data     struct{ Result []struct{ Value [2]any } }
	}
	parameters := url.Values{"query": {expression}, "time": {at.UTC().Format(time.RFC3339Nano)}}
	if err := getJSON(s.url(prometheusHTTP)+"/api/v1/query?"+parameters.Encode(), &answer); err != nil {
		return nil, err
	}
	for _, series := range answer.Data.Result {
		if value, err := strconv.ParseFloat(fmt.Sprint(series.Value[1]), 64); err == nil && !math.IsNaN(value) {
			values = append(values, value)
		}
	}
	if len(answer.Warnings) > 0 {
		return nil, fmt.Errorf("%s: %q", expression, answer.Warnings)
	}
	return values, nil
}

func (s *site) hasData(expression string, at time.Time) error {
	values, err := s.query(expression, at)
	if err == nil && len(values) == 0 {
		return fmt.Errorf("no data at %s for %s", at.UTC(), expression)
	}
	return err
}

func (s *site) awaitData(expression string) {
	s.t.Helper()
	eventually(s.t, func() error { return s.hasData(expression, time.Now()) })
}

// exactly allows only for the rounding of sums.
const exactly = 1e-9

// gives compares the sum of a query's values with want. tolerance is a share of want.
func (s *site) gives(expression string, at time.Time, want, tolerance float64) error {
	values, err := s.query(expression, at)
	var got float64
	for _, value := range values {
		got += value
	}
	if err == nil && math.Abs(got-want) > want*tolerance {
		return fmt.Errorf("%s at %s = %v, want %v", expression, at.UTC(), got, want)
	}
	return err
}

// totals gives the true value of each query, whose %s stands for a selector's labels and range.
func (requests traffic) totals() map[string]float64 {
	totals := map[string]float64{}
	for _, r := range requests {
		totals["increase(llmtail_requests_total%s)"]++
		totals["increase(llmtail_retries_total%s)"] += float64(r.retries)
		totals["histogram_count(increase(llmtail_request_duration_seconds%s))"]++
		totals["histogram_sum(increase(llmtail_request_duration_seconds%s))"] += r.duration().Seconds()
		totals["increase(request_log_api_request_breakdown_milliseconds_sum%s)"] += float64(r.setup().Milliseconds())
		if r.hasFailed {
			continue
		}
		totals["increase(request_log_api_request_breakdown_milliseconds_sum%s)"] += float64((r.ttft + sampling).Milliseconds())
		totals["increase(llmtail_tokens_total%s)"] += inputTokens + outputTokens
		totals["histogram_count(increase(llmtail_request_ttft_seconds%s))"]++
		totals["histogram_sum(increase(llmtail_request_ttft_seconds%s))"] += r.ttft.Seconds()
		totals["histogram_sum(increase(llmtail_request_first_output_seconds%s))"] += (r.setup() + r.ttft).Seconds()
	}
	return totals
}

func (s *site) hasTotals(selector string, at time.Time, requests traffic, tolerance float64) error {
	var problems []error
	for expression, want := range requests.totals() {
		problems = append(problems, s.gives(fmt.Sprintf(expression, selector), at, want, tolerance))
	}
	return errors.Join(problems...)
}

// awaitLive waits until the live totals are exactly those of the requests.
func (s *site) awaitLive(requests traffic) {
	s.t.Helper()
	eventually(s.t, func() error { return s.hasTotals(`{llmtail_mode="live"}[1h] anchored`, time.Now(), requests, exactly) })
}

// hasBackfilled checks the totals of a period that holds these requests and no others.
func (s *site) hasBackfilled(length time.Duration, end time.Time, requests traffic) error {
	return s.hasTotals(fmt.Sprintf(`{llmtail_mode="backfill"}[%ds] anchored`, int(length.Seconds())), end, requests, exactly)
}
