package profile

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"
)

const mostRows = 20

// String returns a table of the 20 slowest ops, and one of the 20 slowest modules.
func (p *Profile) String() string {
	var text strings.Builder
	ops := p.Ops()
	p.writeTable(&text, "op", ops)
	p.writeTable(&text, "module", p.Modules())
	var inOps time.Duration
	for _, row := range ops {
		inOps += row.Total()
	}
	fmt.Fprintf(&text, "%.3f ms in ops, of %.3f ms\n", milliseconds(inOps), milliseconds(p.Elapsed))
	return text.String()
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1e3 }

func (p *Profile) writeTable(w io.Writer, title string, rows []Row) {
	fmt.Fprintf(w, "%6s %12s %12s %7s  %s\n", "share", "forward ms", "backward ms", "ops", title)
	for _, row := range rows[:min(len(rows), mostRows)] {
		name := strconv.QuoteToGraphic(row.Name) // a path may hold the keys of a user's map
		fmt.Fprintf(w, "%5.1f%% %12.3f %12.3f %7d  %s\n", 100*float64(row.Total())/float64(max(p.Elapsed, 1)),
			milliseconds(row.Forward), milliseconds(row.Backward), row.Calls, name[1:len(name)-1])
	}
	fmt.Fprintln(w)
}

// An event is a "complete event" of the Trace Event Format. Its times are in microseconds.
type event struct {
	Name     string  `json:"name"`
	Category string  `json:"cat"`
	Phase    string  `json:"ph"`
	Start    float64 `json:"ts"`
	Duration float64 `json:"dur"`
	Process  int     `json:"pid"`
	Thread   int     `json:"tid"`
	Details  details `json:"args"`
}

type details struct {
	Module string  `json:"module,omitempty"`
	Shapes [][]int `json:"shapes,omitempty"`
}

// WriteTrace writes the profile as a Chrome trace, with a row for each goroutine.
func (p *Profile) WriteTrace(w io.Writer) error {
	events := []event{}
	microseconds := func(t time.Time) float64 { return float64(t.Sub(p.start)) / 1e3 }
	for thread, track := range p.tracks {
		add := func(name, category string, start, end time.Time, d details) {
			from := microseconds(start)
			events = append(events, event{name, category, "X", from, microseconds(end) - from, 1, thread + 1, d})
		}
		for _, call := range slices.Backward(p.calls[track]) { // a parent before its children
			add(call.path, "module", call.first.Start, call.last.End, details{})
		}
		for _, s := range track.Spans {
			op := cmp.Or(s.Forward, s)
			add(s.Name, "op", s.Start, s.End, details{p.ownerOf(op), op.Shapes})
		}
	}
	return json.NewEncoder(w).Encode(map[string][]event{"traceEvents": events})
}
