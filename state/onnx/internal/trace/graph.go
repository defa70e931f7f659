// Package trace records the ops of a function as a graph without mutation, and joins the
// recordings at several sizes into one. It knows nothing of ONNX.
//
// Sizes are plain ints in Go, so a recording does not say where one came from. In the joined graph
// each number is a list, of what it was in each recording: with lengths of 5, 8 and 6, the end of
// a slice that is [4 7 5] is one less than the length.
package trace

import (
	"fmt"
	"slices"

	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/internal/inner"
	"github.com/strut/strut/tensor"
)

// A Graph has the steps that its outputs need, in order.
type Graph struct {
	Inputs, Outputs []*Value
	Steps           []*Step
}

// The ops that a recording adds to those of package tensor.
const (
	// Constant gives a weight, or a tensor that was made in Go or before the recording.
	Constant = "Constant"
	// Places gives each element's row-major position in its input.
	Places = "Places"
	// WriteAt takes a tensor, some of its Places, and the new values there.
	WriteAt = "WriteAt"
)

// A Step is an op that changes none of its inputs. An absent input is nil.
type Step struct {
	Op              string
	Inputs, Outputs []*Value
	Ints            map[string][]Size
	Floats          map[string][]Number
	// Contents has a Constant's tensor in each recording, and Key its name if it is in the model.
	Contents []*tensor.Tensor
	Key      string
	Site     *core.Site
}

// A Value is a tensor at one moment.
type Value struct {
	DType tensor.DType
	Shape []Size
	From  *Step // nil for an input

	fromInput bool // its elements depend on those of an input
}

// A Size is an integer in each recording.
type Size []int

// A Number is a float in each recording.
type Number []float64

// Fixed reports whether s is always the same.
func (s Size) Fixed() bool { return slices.Min(s) == slices.Max(s) }

// Is reports whether s is always n.
func (s Size) Is(n int) bool { return s.Fixed() && s[0] == n }

// With returns op of s and other, in each recording.
func (s Size) With(other Size, op func(a, b int) int) Size {
	result := make(Size, len(s))
	for i := range s {
		result[i] = op(s[i], other[i])
	}
	return result
}

// prune drops the steps that no output needs, such as those inside a summarized op.
func (g *Graph) prune() {
	needed := map[*Step]bool{}
	for _, v := range g.Outputs {
		needed[v.From] = true
	}
	for _, step := range slices.Backward(g.Steps) {
		for _, v := range step.Inputs {
			if v != nil && needed[step] {
				needed[v.From] = true
			}
		}
	}
	g.Steps = slices.DeleteFunc(g.Steps, func(s *Step) bool { return !needed[s] })
}

// outline describes each step and then the outputs, without any size or number.
func (g *Graph) outline() (lines []string) {
	numbers := map[*Value]int{nil: -1}
	list := func(values []*Value) (text string) {
		for _, v := range values {
			if _, known := numbers[v]; !known {
				numbers[v] = len(numbers)
				text += fmt.Sprintf("%v of rank %d ", v.DType, len(v.Shape))
			}
			text += fmt.Sprint(numbers[v], ",")
		}
		return text
	}
	list(g.Inputs)
	for _, s := range g.Steps {
		counts := map[string]int{}
		for name, values := range s.Ints {
			counts[name] += len(values)
		}
		for name, values := range s.Floats {
			counts[name] += len(values)
		}
		lines = append(lines, fmt.Sprintln(s.Op, s.Key, counts, list(s.Inputs), list(s.Outputs)))
	}
	return append(lines, list(g.Outputs))
}

// Difference describes where other first runs other ops than g, or is "" if it never does.
func (g *Graph) Difference(other *Graph) string {
	ours, theirs := g.outline(), other.outline()
	for i := range min(len(ours), len(theirs)) {
		if ours[i] != theirs[i] {
			return g.describe(i) + " in one, and " + other.describe(i) + " in the other"
		}
	}
	return ""
}

func (g *Graph) describe(step int) string {
	if step == len(g.Steps) {
		return "the end"
	}
	return g.Steps[step].Where()
}

// Where names the op and the user's line.
func (s *Step) Where() string { return s.Op + s.Site.Caller() }

// Captures returns the Constant that has t's memory, or nil.
func (g *Graph) Captures(t *tensor.Tensor) *Step {
	for _, s := range g.Steps {
		if s.Op == Constant && inner.Of(s.Contents[0]).Storage() == inner.Of(t).Storage() {
			return s
		}
	}
	return nil
}

// Join adds to g the numbers of a recording from which it has no Difference.
func (g *Graph) Join(other *Graph) {
	joinShapes := func(ours, theirs []*Value) {
		for i, v := range ours {
			appendEach(v.Shape, theirs[i].Shape)
		}
	}
	joinShapes(g.Inputs, other.Inputs)
	for i, s := range g.Steps {
		theirs := other.Steps[i]
		joinShapes(s.Outputs, theirs.Outputs)
		for name := range s.Ints {
			appendEach(s.Ints[name], theirs.Ints[name])
		}
		for name := range s.Floats {
			appendEach(s.Floats[name], theirs.Floats[name])
		}
		s.Contents = append(s.Contents, theirs.Contents...)
	}
}

func appendEach[List ~[]E, E any](lists, more []List) {
	for i := range lists {
		lists[i] = append(lists[i], more[i]...)
	}
}

// apart returns each number as a list of its own.
func apart[List ~[]E, E any](numbers []E) []List {
	lists := make([]List, len(numbers))
	for i, n := range numbers {
		lists[i] = List{n}
	}
	return lists
}
