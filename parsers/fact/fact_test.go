package fact_test

import (
	"encoding/json"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"llmtail/parsers/fact"
)

// fill gives every field, including any added later, a value or leaves it unknown.
func fill(v reflect.Value, random *rand.Rand) {
	if random.IntN(3) == 0 {
		return
	}
	switch value := v.Addr().Interface().(type) {
	case *fact.Number:
		*value = fact.Some(random.Int64N(3) * random.Int64N(1<<40))
	case *fact.Time:
		*value = fact.Time(1798911661319 + random.Int64N(4))
	case *string:
		*value = strconv.Itoa(random.IntN(3))
	case **fact.Origin:
	default:
		switch {
		case v.CanInt():
			v.SetInt(random.Int64N(600))
		case v.CanUint():
			v.SetUint(random.Uint64() >> (64 - v.Type().Bits()))
		default:
			for i := range v.NumField() {
				fill(v.Field(i), random)
			}
		}
	}
}

func TestFactsSurvivePackingAndJSON(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	facts := make([]fact.Fact, 2000)
	var packer fact.Packer
	var packed []byte
	for i := range facts {
		fill(reflect.ValueOf(&facts[i]).Elem(), random)
		facts[i].Kind = fact.Attempt + fact.Kind(random.IntN(int(fact.Presence)))
		packed = packer.Append(packed, &facts[i])
	}
	if got, err := fact.Unpack(nil, packed, nil); err != nil || !slices.Equal(got, facts) {
		t.Errorf("packing changed the facts: %v", err)
	}
	text, err := json.Marshal(facts)
	var got []fact.Fact
	if err != nil || json.Unmarshal(text, &got) != nil || !slices.Equal(got, facts) {
		t.Errorf("JSON changed the facts: %v", err)
	}
}

func FuzzUnpack(f *testing.F) {
	f.Add(new(fact.Packer).Append(nil, &fact.Fact{Kind: fact.Tool, Name: "read", At: 5, End: 9}))
	f.Fuzz(func(t *testing.T, data []byte) {
		if facts, _ := fact.Unpack(nil, data, nil); len(facts) > len(data) {
			t.Errorf("%d bytes gave %d facts", len(data), len(facts))
		}
	})
}

func TestKeysNeverChange(t *testing.T) {
	if got := fact.KeyOf("agent", "session").With(7); got != 0x7426556ed524d085 {
		t.Errorf("got %#x: every exported id would change", uint64(got))
	}
}

func TestErrorsKeepNoContent(t *testing.T) {
	for _, c := range []struct {
		status              int
		kind, message       string
		wantType, wantWords string
	}{
		{400, "BadRequestError", "your prompt CANARY is bad", "BadRequestError", "Bad Request"},
		{401, "not a CANARY type", "connection error CANARY", "", "Unauthorized"},
		{0, "Error", "the model refused CANARY", "Error", ""},
		{200, "", "CANARY, then the connection reset", "", "connection reset"},
		{0, "", "Connection error.", "", "Connection error."},
		{0, "", "terminated (cause: other side closed)", "", "terminated (cause: other side closed)"},
		{503, "", "", "", "Service Unavailable"},
		{429, "", "slow down, sk-abcDEF123456 and Bearer abc.def", "", "slow down, *** and Bearer ***"},
		{500, "", `{"api_key": "hunter2"} at https://me:pw@host/v1?key=k1&x=1`, "", `{"api_key": "***"} at https://***@host/v1?key=***&x=1`},
		{500, "", "AIzaSyA-1234567890abc 0123456789abcdef0123456789abcdef", "", "*** ***"},
		{502, "", strings.Repeat("é ", 500), "", strings.Repeat("é ", 128)},
		{502, "", strings.Repeat("x ", 125) + "sk-abcdefghijkl", "", strings.Repeat("x ", 125) + "***"},
	} {
		if got := fact.NewError(c.status, c.kind, c.message); got.Type != c.wantType || got.Message != c.wantWords {
			t.Errorf("NewError(%d, %q, %.40q) = %+v, want type %q and message %q", c.status, c.kind, c.message, got, c.wantType, c.wantWords)
		}
	}
}

func TestALaterStatusDecidesTheText(t *testing.T) {
	got := fact.NewError(0, "Error", "terminated by CANARY").Or(fact.NewError(400, "", "CANARY"))
	if want := (fact.Error{Status: 400, Type: "Error", Message: "Bad Request"}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestTimesInOtherSpellings(t *testing.T) {
	const moment = fact.Time(1798912477500)
	for text, want := range map[string]fact.Time{
		"2027-01-02T17:54:37.5Z": moment, "2027-01-02 17:54:37.500Z": moment, "2027-01-02T18:54:37.500+0100": moment,
		"2027-01-02 17:54:37.5+00": moment, "2027-01-02T17:54:37.500": 0, "9999-01-02T17:54:37Z": 0, "": 0,
	} {
		if got := fact.ParseTime(text); got != want {
			t.Errorf("%q is %v, want %v", text, got, want)
		}
	}
}
