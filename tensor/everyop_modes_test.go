package tensor_test

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"sync"
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/tensor"
)

func (v *inventor) arguments(op reflect.Value) (args []reflect.Value) {
	for of := range op.Type().Ins() {
		args = append(args, v.value(of, len(args) == 0))
	}
	return args
}

// In a worker only the operands carry a mode. An op that misses the mark of one of them
// records some of its steps and not others.
func TestEveryOpObeysTheMarksOfEachOperand(t *testing.T) {
	for name, op := range everyOp() {
		if name == "Base" || name == "Grad" || name == "RequireGrad" {
			continue // these compute nothing
		}
		tried, accepted := 0, 0
		for seed := uint64(0); seed < 60 || seed < 1000 && tried > 0 && accepted < 3; seed++ {
			v := &inventor{Rand: rand.New(rand.NewPCG(seed, 3)), hints: hints[name]}
			args := v.arguments(op)
			position := v.IntN(len(args))
			x, ok := reflect.TypeAssert[*tensor.Tensor](args[position])
			if !ok {
				continue
			}
			tried++
			receiver, _ := reflect.TypeAssert[*tensor.Tensor](args[0])
			grad.Without(func(in ...*tensor.Tensor) {
				args[position] = reflect.ValueOf(in[0])
				var worker sync.WaitGroup
				defer worker.Wait()
				worker.Go(func() {
					outputs, refusal := invoke(op, args)
					if refusal == nil {
						accepted++
					}
					if slices.ContainsFunc(outputs, func(out *tensor.Tensor) bool { return out != receiver && out.RequiresGrad() }) {
						t.Errorf("%s records although argument %d is inside grad.Without (seed %d)",
							name, position, seed)
					}
				})
			}, x)
		}
		if tried > 0 && accepted < 3 {
			t.Errorf("%s accepted %d of %d calls; add a hint", name, accepted, tried)
		}
	}
}

// A gradient that is scaled by a power of two gives the same digits, unless a step
// rounds it to float16.
func TestEveryOpKeepsSmallGradientsUnderFloat16Autocast(t *testing.T) {
	const small = 0x1p-40
	compared := 0
	for name, op := range everyOp() {
		for seed := range uint64(30) {
			v := &inventor{Rand: rand.New(rand.NewPCG(seed, 4)), hints: hints[name]}
			var inputs, outputs []*tensor.Tensor
			_ = grad.Autocast(tensor.Float16, func(...*tensor.Tensor) error {
				args := v.arguments(op)
				for i, arg := range args {
					if x, ok := reflect.TypeAssert[*tensor.Tensor](arg); ok && x.DType().IsFloat() {
						inputs = append(inputs, x.Detach().RequireGrad())
						args[i] = reflect.ValueOf(inputs[len(inputs)-1].To(tensor.Float16))
					}
				}
				outputs, _ = invoke(op, args)
				return nil
			})
			if len(inputs) == 0 || len(outputs) == 0 || !outputs[0].RequiresGrad() {
				continue
			}
			gradients := func(scale float64) []*tensor.Tensor {
				start := grad.OutputGrads(tensor.Full(scale, outputs[0].Shape()...))
				grads, err := grad.Of(outputs[:1], inputs, start, grad.AllowUnused(), grad.Retain())
				if err != nil {
					t.Fatalf("%s (seed %d): %v", name, seed, err)
				}
				for i, g := range grads {
					grads[i] = g.DivScalar(scale)
				}
				return grads
			}
			compared++
			expectLikeFloat64(t, "the small gradient of "+name,
				tensor.Float32, gradients(small), gradients(1))
		}
	}
	if compared < 1000 {
		t.Errorf("only %d calls were compared", compared)
	}
}
