package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/strut/strut/test/internal/replay"
)

func TestEveryOpHasACaseOrAReason(t *testing.T) {
	cases, mentioned, err := readCases()
	if err != nil {
		t.Fatal(err)
	}
	names := map[string]bool{}
	for _, b := range cases {
		if names[b.name] {
			t.Errorf("two cases are called %s", b.name)
		}
		names[b.name], mentioned = true, append(mentioned, b.Op)
	}
	for _, op := range replay.Ops() {
		if !slices.Contains(mentioned, op) {
			t.Errorf("%s needs a line in test/opbench/cases", op)
		}
	}
	for _, op := range mentioned {
		if !slices.Contains(replay.Ops(), op) {
			t.Errorf("%s is not in the vocabulary", op)
		}
	}
}

func TestALineIsTimedInEveryCombination(t *testing.T) {
	b := benchCase{Op: "gather"}
	if err := b.parseArguments("input=normal[3,4] dim=1 index=index(4)[3,2]"); err != nil {
		t.Fatal(err)
	}
	layouts := []string{"contiguous", "transposed", "stepped"}
	calls := b.calls([]string{"float32", "bfloat16"}, layouts, []string{"forward", "gradient"})
	if len(calls) != 12 {
		t.Errorf("there are %d calls, want 12", len(calls))
	}
	for _, c := range calls {
		if _, err := c.time(0); err != nil {
			t.Errorf("%v: %v", c, err)
		}
	}
}

func TestTheReportCountsSlowCallsAndPutsThemFirst(t *testing.T) {
	timed := func(name, family string, ours float64) row {
		return row{&call{benchCase: &benchCase{name: name, family: family}}, ours, 1}
	}
	var out strings.Builder
	report(&out, []row{timed("fast", "a", 1.0/16), timed("slow", "a", 4), timed("inv", apart, 3)}, 1)
	text := strings.Join(strings.Fields(out.String()), " ")
	if !strings.Contains(text, "| slow |") || strings.Contains(text, "| fast |") ||
		!strings.HasSuffix(text, "| all but factorizations | 2 | 1 | 2.00× |") {
		t.Error(out.String())
	}
}
