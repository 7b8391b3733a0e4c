package corpus

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"

	"llmtail/correlate"
	"llmtail/parsers/fact"
	"llmtail/timing"
)

// Row is a request as encoding/json would decode it from `llmtail requests --format jsonl`.
type Row map[string]any

// RowOf gives a request's row.
func RowOf(r *correlate.Request) Row {
	numbers := timing.Of(r)
	return rowOf(timing.Row(r, &numbers))
}

func rowOf(fields []timing.Field) map[string]any {
	row := map[string]any{}
	for _, field := range fields {
		list := []any{}
		switch value := field.Value.(type) {
		case int64:
			row[field.Name] = float64(value)
		case []string:
			for _, item := range value {
				list = append(list, item)
			}
			row[field.Name] = list
		case [][]timing.Field:
			for _, item := range value {
				list = append(list, rowOf(item))
			}
			row[field.Name] = list
		default:
			row[field.Name] = value
		}
	}
	return row
}

// Want is one true request. A value is exact, or a range with "min" and "max".
type Want struct {
	// Wire numbers the request's HTTP attempts in the recording.
	Wire     []int
	End      fact.Time
	Optional bool
	// Must values have to be there. May values have to fit if they are there. Other numbers have to be absent.
	Must, May Row
}

// Judge lists the ways in which rows differ from the truth.
func (v View) Judge(rows []Row) (faults []string) {
	type match struct {
		row, want int
		distance  fact.Time
	}
	const endSlack = 2000
	var matches []match
	for r, row := range rows {
		text, _ := row["end_time"].(string)
		for w, want := range v.Requests {
			distance := max(fact.ParseTime(text)-want.End, want.End-fact.ParseTime(text))
			if distance > endSlack {
				continue
			}
			// Token counts differ on every recorded request.
			if tokens, isListed := want.Must["output_tokens"]; isListed && row["output_tokens"] == tokens {
				distance -= endSlack
			}
			matches = append(matches, match{r, w, distance})
		}
	}
	slices.SortStableFunc(matches, func(a, b match) int { return cmp.Compare(a.distance, b.distance) })

	isRowTaken, isWantMet := make([]bool, len(rows)), make([]bool, len(v.Requests))
	for _, m := range matches {
		if !isRowTaken[m.row] && !isWantMet[m.want] {
			isRowTaken[m.row], isWantMet[m.want] = true, true
			for _, fault := range v.Requests[m.want].judge(rows[m.row]) {
				faults = append(faults, fmt.Sprintf("wire %v: %s", v.Requests[m.want].Wire, fault))
			}
		}
	}
	for w, want := range v.Requests {
		if !isWantMet[w] && !want.Optional {
			faults = append(faults, fmt.Sprintf("wire %v is missing", want.Wire))
		}
	}
	for r, row := range rows {
		if !isRowTaken[r] {
			faults = append(faults, fmt.Sprintf("extra row %v", row))
		}
	}
	return faults
}

var numberFields = []string{
	"duration_ms", "request_setup_ms", "ttft_ms", "first_output_ms", "sampling_ms", "attempt",
	"retry_total_delay_ms", "input_tokens", "output_tokens", "cached_input_tokens",
}

var sums = [][]string{
	{"duration_ms", "first_output_ms", "sampling_ms"},
	{"first_output_ms", "request_setup_ms", "ttft_ms"},
}

func (w Want) judge(row Row) (faults []string) {
	row = maps.Clone(row)
	statuses := []any{}
	retries, _ := row["retries"].([]any)
	for _, retry := range retries {
		statuses = append(statuses, retry.(map[string]any)["status_code"])
	}
	row["retry_statuses"] = statuses

	for field, want := range w.Must {
		if !fits(row[field], want) {
			faults = append(faults, fmt.Sprintf("%s is %v, want %v", field, row[field], want))
		}
	}
	for field, want := range w.May {
		isUnlisted := field == "retry_statuses" && len(statuses) == 0
		if row[field] != nil && !isUnlisted && !fits(row[field], want) {
			faults = append(faults, fmt.Sprintf("%s is %v, want %v or nothing", field, row[field], want))
		}
	}
	for _, field := range numberFields {
		isSum := field == "first_output_ms" && row["request_setup_ms"] != nil && row["ttft_ms"] != nil
		if row[field] != nil && w.Must[field] == nil && w.May[field] == nil && !isSum {
			faults = append(faults, fmt.Sprintf("%s is %v, but these logs cannot tell", field, row[field]))
		}
	}
	for _, sum := range sums {
		if rest := number(row[sum[0]]) - number(row[sum[1]]) - number(row[sum[2]]); rest != 0 && !math.IsNaN(rest) {
			faults = append(faults, fmt.Sprintf("%v do not add up", sum))
		}
	}
	return faults
}

func number(value any) float64 {
	if n, isNumber := value.(float64); isNumber {
		return n
	}
	return math.NaN()
}

func fits(got, want any) bool {
	if bounds, isRange := want.(map[string]any); isRange {
		return number(bounds["min"]) <= number(got) && number(got) <= number(bounds["max"])
	}
	return reflect.DeepEqual(got, want)
}
