package main

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
)

// A row is the seconds that each side took for a call.
type row struct {
	*call
	ours, theirs float64
}

// speed is above one where Strut is faster.
func (r row) speed() float64 { return r.theirs / r.ours }

// apart is the family that the target for speed leaves out.
const apart = "factorizations"

// report prints Markdown tables of the slowest rows and of all rows by group.
func report(w io.Writer, rows []row, top int) {
	slices.SortFunc(rows, func(a, b row) int { return cmp.Compare(a.speed(), b.speed()) })
	fmt.Fprint(w, "| Case | Dtype | Layout | Pass | PyTorch µs | Strut µs | Speed |\n")
	fmt.Fprint(w, "|---|---|---|---|--:|--:|--:|\n")
	for _, r := range rows[:max(min(top, len(rows)), 0)] {
		fmt.Fprintf(w, "| %-24s | %-8s | %-10s | %-8s | %6.0f | %6.0f | %.2f× |\n",
			r.name, r.DType, r.Layout, r.Pass, r.theirs*1e6, r.ours*1e6, r.speed())
	}

	fmt.Fprint(w, "\n| Group | Calls | Over twice PyTorch's time | Speed, geometric mean |\n")
	fmt.Fprint(w, "|---|--:|--:|--:|\n")
	counted := slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return r.family == apart })
	summarize(w, rows, func(r row) string { return r.family })
	summarize(w, counted, func(r row) string { return r.DType })
	summarize(w, counted, func(r row) string { return r.Layout })
	summarize(w, counted, func(r row) string { return r.Pass })
	summarize(w, counted, func(row) string { return "all but " + apart })
}

func summarize(w io.Writer, rows []row, groupOf func(row) string) {
	groups := map[string][]row{}
	for _, r := range rows {
		groups[groupOf(r)] = append(groups[groupOf(r)], r)
	}
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		slow, logSum, count := 0, 0.0, len(groups[name])
		for _, r := range groups[name] {
			if logSum += math.Log(r.speed()); r.speed() < 0.5 {
				slow++
			}
		}
		fmt.Fprintf(w, "| %-22s | %4d | %4d | %.2f× |\n",
			name, count, slow, math.Exp(logSum/float64(count)))
	}
}
