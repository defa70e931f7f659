package tensor_test

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/tensor"
)

// complexOps must take complex numbers. Other ops may, if they get them right.
var complexOps = strings.Fields(`Add Sub Mul Div Pow Neg Abs Exp Log Sqrt Rsqrt Reciprocal Square
	AddScalar MulScalar DivScalar PowScalar AddInPlace MulInPlace DivInPlace CopyFrom Eq Ne IsNaN IsFinite
	Sum Mean Prod CumSum Var Std VectorNorm MatMul Einsum Cat Stack Where Gather ScatterAdd Flip Pad Tril
	Reshape Select Expand Real Imag Conj Angle ViewAsReal`)

var cutGradients = []string{"Detach", "Base", "EmbeddingPadded"}

// An op that was written for real numbers alone may call a kernel that does not exist, or forget
// the conjugate in its derivative. It needs t.needReal(), or Conj in its rule.
func TestEveryOpRefusesComplexNumbersOrDifferentiatesThem(t *testing.T) {
	accepted := map[string]int{}
	for name, op := range everyOp() {
		for seed := uint64(0); seed < 40 && accepted[name] < 2; seed++ {
			fn, inputs := withComplexOperands(name, op, seed)
			var out *tensor.Tensor
			switch refusal := tensor.Try(func() { out = fn(inputs...) }); {
			case refusal != nil && !namesAnOp(refusal):
				t.Errorf("%s refuses complex numbers without its name: %v", name, refusal)
				accepted[name] = 2
			case refusal == nil && len(inputs) > 0 && out != nil:
				accepted[name]++
				if slices.Contains(cutGradients, name) || out.IsFinite().All().Item() == 0 {
					continue
				}
				if err := grad.Check(fn, inputs...); err != nil {
					t.Errorf("%s on complex numbers (seed %d): %v", name, seed, err)
				}
			}
		}
	}
	for _, name := range complexOps {
		if accepted[name] == 0 {
			t.Errorf("%s refuses complex numbers", name)
		}
	}
}

// withComplexOperands returns op as a function of its floating-point operands, and complex values
// for those. All other arguments are made up, the same at each call.
func withComplexOperands(
	name string, op reflect.Value, seed uint64,
) (fn func(...*tensor.Tensor) *tensor.Tensor, inputs []*tensor.Tensor) {
	replacing := func(replace func(*tensor.Tensor) *tensor.Tensor) []reflect.Value {
		v := &inventor{Rand: rand.New(rand.NewPCG(seed, 7)), hints: hints[name]}
		args := v.arguments(op)
		for i, arg := range args {
			if x, ok := reflect.TypeAssert[*tensor.Tensor](arg); ok && isInexact(x.DType()) {
				args[i] = reflect.ValueOf(replace(x))
			}
			list, _ := reflect.TypeAssert[[]*tensor.Tensor](arg)
			for j, x := range list {
				if isInexact(x.DType()) {
					list[j] = replace(x)
				}
			}
		}
		return args
	}
	random := tensor.Factory{DType: tensor.Complex128, Generator: tensor.NewGenerator(seed)}
	replacing(func(x *tensor.Tensor) *tensor.Tensor {
		inputs = append(inputs, random.Randn(x.Shape()...))
		return x
	})
	return func(in ...*tensor.Tensor) *tensor.Tensor {
		tensor.Seed(seed)
		outputs, refusal := invoke(op, replacing(func(*tensor.Tensor) (x *tensor.Tensor) {
			x, in = in[0].Clone(), in[1:]
			return x
		}))
		if refusal != nil {
			panic(refusal)
		}
		if len(outputs) == 0 {
			return nil
		}
		return outputs[0]
	}, inputs
}

func isInexact(dtype tensor.DType) bool { return dtype.IsFloat() || dtype.IsComplex() }
