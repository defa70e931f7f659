package tensor_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/tensor"
)

// A trace writes down the calls that it observes, with a number for each tensor.
type trace struct {
	numbers   map[*core.Tensor]int
	lines     []string
	constants []*tensor.Tensor
	gaps      []string
}

func (tr *trace) define(t *core.Tensor) string {
	if _, known := tr.numbers[t]; !known {
		tr.numbers[t] = len(tr.numbers)
	}
	return fmt.Sprint("%", tr.numbers[t], t.DType(), t.Layout().Shape)
}

func (tr *trace) use(user string, t *core.Tensor) string {
	if t == nil {
		return "nil"
	}
	if _, known := tr.numbers[t]; !known {
		tr.gaps = append(tr.gaps, user)
	}
	return tr.define(t)
}

func (tr *trace) observe(call core.Call) {
	line := fmt.Sprint(call.Op, call.Attributes)
	for _, input := range call.Inputs {
		line += " " + tr.use(call.Op, input)
	}
	for _, out := range call.Outputs {
		line += " -> " + tr.define(out)
	}
	if call.Op == "FromSlice" {
		tr.constants = append(tr.constants, (*tensor.Tensor)(call.Outputs[0]))
	}
	tr.lines = append(tr.lines, line)
}

func contents(tensors []*tensor.Tensor) (text string) {
	for _, t := range tensors {
		_ = tensor.Try(func() { text += fmt.Sprint(tensor.ToSlice[complex128](t)) }) // it may be uninitialized
	}
	return text
}

// traced makes the tensors and generators for op from one seed, and the other
// arguments from another.
func traced(
	name string, op reflect.Value, tensorSeed, otherSeed uint64,
) (tr *trace, outputs []*tensor.Tensor) {
	tr = &trace{numbers: map[*core.Tensor]int{}}
	tensor.Seed(tensorSeed)
	_, leave := core.ModeOf().Enter(core.ObserverMark(tr.observe))
	defer leave()
	tensors := &inventor{Rand: rand.New(rand.NewPCG(tensorSeed, 5)), hints: hints[name]}
	others := &inventor{Rand: rand.New(rand.NewPCG(otherSeed, 6))}
	var args []reflect.Value
	for of := range op.Type().Ins() {
		v := others
		if slices.Contains([]string{"Tensor", "Generator", "Factory"}, strings.TrimLeft(of.String(), "[]*tensor.")) {
			v = tensors
		}
		args = append(args, v.value(of, len(args) == 0))
	}
	outputs, _ = invoke(op, args)
	for _, out := range outputs {
		tr.lines = append(tr.lines, tr.use("the caller", (*core.Tensor)(out)))
	}
	return tr, outputs
}

// Export and profiles see an op only through its exit. So every tensor must come from a call, and
// the calls with their attributes must say all that decides the result.
func TestEveryOpEndsInACallThatDescribesIt(t *testing.T) {
	for name, op := range everyOp() {
		if name == "Base" || name == "Grad" {
			continue // these compute nothing
		}
		t.Run(name, func(t *testing.T) {
			accepted := 0
			for tensorSeed := uint64(0); tensorSeed < 300 && accepted < 24; tensorSeed++ {
				results := map[string]string{}
				for otherSeed := range uint64(8) {
					tr, outputs := traced(name, op, tensorSeed, tensorSeed<<3+otherSeed)
					if len(outputs) == 0 {
						continue
					}
					accepted++
					program, result := strings.Join(tr.lines, "\n")+contents(tr.constants), contents(outputs)
					if len(tr.gaps) > 0 {
						t.Fatalf("%s got a tensor that no call gave:\n%s", tr.gaps[0], program)
					}
					if earlier, seen := results[program]; seen && earlier != result {
						t.Fatalf("an attribute is missing, since both %s and %s come from\n%s",
							earlier, result, program)
					}
					results[program] = result
				}
			}
			if accepted == 0 {
				t.Error("no call was accepted; add a hint")
			}
		})
	}
}
