package module

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/strut/strut/internal/nntag"
	"github.com/strut/strut/reflectreg"
	"github.com/strut/strut/tensor"
)

// Summary draws m as a tree: each module with its number of parameters, and
// each tensor with its dtype, shape and device. It marks ties, frozen and quantized parts,
// eval mode and untracked tensors, and ends with totals and with any faults.
// A tied parameter is counted once, and a module with a method Describe() string
// adds that to its line. The text is for people, and may change.
func Summary(m Module) string {
	tree := walker.Survey(m)
	if tree.Root().Kind() == reflectreg.Empty {
		return faultsOf(tree).Error() + "\n"
	}
	if err := lazinessOf(tree); err != nil {
		return err.Error() + "\n"
	}
	var text strings.Builder
	s := summary{
		tree: tree, counts: map[*reflectreg.Node]count{},
		table: tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0),
		shown: tree.Holding(func(n *reflectreg.Node) bool {
			return n.Kind() != reflectreg.Container && n.Kind() != reflectreg.Empty || n.Attached()
		}),
		sound: tree.Err() == nil,
	}
	total := s.count(tree.Root())
	fmt.Fprintf(s.table, "%s\t\t%s\n", typeName(tree.Root()), s.notes(tree.Root()))
	s.drawUnder(tree.Root(), "")
	s.table.Flush()
	fmt.Fprintf(&text, "%s: %s trainable, %s frozen; %s in buffers\n", plural(total.all(), "parameter"),
		grouped(total.trainable), grouped(total.frozen), plural(total.buffered, "element"))
	for _, fault := range tree.Faults() {
		fmt.Fprintf(&text, "fault: %s\n", fault)
	}
	return trailingBlanks.ReplaceAllString(text.String(), "\n")
}

var trailingBlanks = regexp.MustCompile(` +\n`)

type summary struct {
	tree   *reflectreg.Tree
	table  *tabwriter.Writer
	counts map[*reflectreg.Node]count
	shown  func(*reflectreg.Node) bool
	sound  bool // or a module's Base may be behind a nil pointer
}

// A count is of elements.
type count struct{ trainable, frozen, buffered int }

func (c count) all() int { return c.trainable + c.frozen }

func (s *summary) count(n *reflectreg.Node) (c count) {
	switch {
	case n.Tied() || !hasTensor(n):
	case n.Kind() == reflectreg.Buffer:
		c.buffered = n.Tensor().Numel()
	case n.Kind() == reflectreg.Parameter && n.Parameter().Trainable():
		c.trainable = tensorOf(n).Numel()
	case n.Kind() == reflectreg.Parameter:
		c.frozen = tensorOf(n).Numel()
	}
	for inner := range s.tree.Under(n) {
		part := s.count(inner)
		c = count{c.trainable + part.trainable, c.frozen + part.frozen, c.buffered + part.buffered}
	}
	s.counts[n] = c
	return c
}

func hasTensor(n *reflectreg.Node) bool {
	return n.Kind() == reflectreg.Parameter ||
		n.Kind() == reflectreg.Buffer || n.Kind() == reflectreg.Untracked
}

// rows returns the nodes to draw under n, looking through inline ones.
func (s *summary) rows(n *reflectreg.Node) (rows []*reflectreg.Node) {
	for inner := range s.tree.Under(n) {
		switch {
		case !s.shown(inner):
		case inner.Name() != "" || inner.Attached() || inner.Tied() || hasTensor(inner):
			rows = append(rows, inner)
		default:
			rows = append(rows, s.rows(inner)...)
		}
	}
	return rows
}

func (s *summary) drawUnder(n *reflectreg.Node, indent string) {
	rows := s.rows(n)
	for i, row := range rows {
		branch, trunk := "├─ ", "│  "
		if i == len(rows)-1 {
			branch, trunk = "└─ ", "   "
		}
		name := nntag.Printable(row.Name())
		if row.Attached() {
			name = strings.TrimSpace(name + " (parametrization)")
		}
		fmt.Fprintf(s.table, "%s%s%s\t%s\t%s\n", indent, branch, name, typeName(row), s.notes(row))
		s.drawUnder(row, indent+trunk)
	}
}

var importPath = regexp.MustCompile(`[\w.\-/]+/`)

func typeName(n *reflectreg.Node) string {
	switch {
	case hasTensor(n):
		t := tensorOf(n)
		return fmt.Sprintf("%s%v on %s", t.DType(), t.Shape(), t.Device())
	case n.Kind() == reflectreg.Stream:
		return "random stream"
	}
	name := strings.TrimPrefix(fmt.Sprintf("%T", n.Value()), "*")
	name, _, _ = strings.Cut(name, " {") // the fields of an unnamed struct
	return importPath.ReplaceAllString(name, "")
}

func (s *summary) notes(n *reflectreg.Node) string {
	var notes []string
	note := func(applies bool, text string) {
		if applies {
			notes = append(notes, text)
		}
	}
	if n.Kind() == reflectreg.Module {
		if m, ok := n.Value().(interface{ Describe() string }); ok {
			notes = append(notes, nntag.Printable(m.Describe()))
		}
	}
	c := s.counts[n]
	note(c.all() > 0 && !hasTensor(n), plural(c.all(), "parameter"))
	if hasTensor(n) && tensorOf(n).Encoding() != tensor.Dense {
		note(true, "stored as "+tensorOf(n).Encoding().String())
	}
	note(n.Kind() == reflectreg.Buffer, "buffer")
	note(n.Kind() == reflectreg.Buffer && n.Transient(), "transient")
	note(n.Kind() == reflectreg.Untracked, "untracked: neither moved nor saved")
	if n.Kind() == reflectreg.Parameter {
		note(!n.Parameter().Trainable(), "frozen")
	} else {
		note(c.frozen > 0 && c.trainable == 0, "frozen")
	}
	if n.Kind() == reflectreg.Module && s.sound {
		mode := baseOf(n).getMode()
		note(mode == evaluating, "eval")
		note(mode == pinned, "pinned to eval")
	}
	if n.Tied() {
		note(true, "tied to "+nntag.Printable(cmp.Or(s.tree.Key(s.tree.First(n)), "the model")))
	}
	return strings.Join(notes, ", ")
}

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return grouped(n) + " " + noun
}

// grouped writes 24221600 as 24,221,600.
func grouped(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", grouped(n/1000), n%1000)
}
