package tensor_test

import (
	"errors"
	"fmt"
	"iter"
	"maps"
	"math"
	"math/rand/v2"
	"reflect"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/tensor"
)

// The tests in this file find the ops by reflection and make up their arguments, so
// a new op is covered without being listed.

// everyOp yields each function and method that gives tensors. A receiver is the first argument.
func everyOp() iter.Seq2[string, reflect.Value] {
	return func(yield func(string, reflect.Value) bool) {
		ops := map[string]reflect.Value{
			"Cat": reflect.ValueOf(tensor.Cat), "Stack": reflect.ValueOf(tensor.Stack),
			"Meshgrid": reflect.ValueOf(tensor.Meshgrid),
			"Where":    reflect.ValueOf(tensor.Where), "Einsum": reflect.ValueOf(tensor.Einsum),
		}
		for prefix, owner := range map[string]reflect.Type{"": reflect.TypeFor[*tensor.Tensor](), "Factory.": reflect.TypeFor[tensor.Factory]()} {
			for m := range owner.Methods() {
				if m.Type.NumOut() > 0 && strings.HasSuffix(m.Type.Out(0).String(), "*tensor.Tensor") && m.Name != "Read" {
					ops[prefix+m.Name] = m.Func
				}
			}
		}
		for _, name := range slices.Sorted(maps.Keys(ops)) {
			if !yield(name, ops[name]) {
				return
			}
		}
	}
}

// An inventor makes up arguments. Two with one seed make the same, but for the dtype.
type inventor struct {
	*rand.Rand
	device        tensor.Device
	values, dtype tensor.DType // data fits in values and is handed over as dtype
	wild          bool         // sizes, dtypes and numbers are mostly wrong
	hints         []hint       // for the next tensors
	leaves        []*tensor.Tensor
}

type role int

const (
	operand role = iota
	mask
	index
	complexOperand
)

type hint struct {
	role  role
	shape []int
}

func (r role) of(shape ...int) hint { return hint{r, shape} }

// hints are for ops whose arguments chance would rarely find.
var hints = map[string][]hint{
	"Conv1d":            {operand.of(2, 2, 4), operand.of(3, 2, 2), operand.of(3)},
	"Conv2d":            {operand.of(2, 2, 3, 3), operand.of(3, 2, 2, 2), operand.of(3)},
	"ConvTranspose2d":   {operand.of(2, 2, 3, 3), operand.of(2, 3, 2, 2), operand.of(3)},
	"Conv3d":            {operand.of(2, 3, 2, 2), operand.of(3, 2, 2, 1, 2), operand.of(3)},
	"ConvTranspose1d":   {operand.of(2, 2, 3), operand.of(2, 3, 2), operand.of(3)},
	"ConvTranspose3d":   {operand.of(2, 2, 2, 1), operand.of(2, 3, 2, 1, 2), operand.of(3)},
	"Bilinear":          {operand.of(2, 3), operand.of(2, 2), operand.of(2, 3, 2), operand.of(2)},
	"EmbeddingBag":      {operand.of(3, 2), index.of(2, 2)},
	"InstanceNorm":      {operand.of(2, 2, 3), operand.of(2), operand.of(2)},
	"LSTM":              {operand.of(3, 2, 8), operand.of(2, 2), operand.of(2, 2), operand.of(8, 2)},
	"LayerNorm":         {operand.of(3, 2), operand.of(2), operand.of(2)},
	"RMSNorm":           {operand.of(3, 2), operand.of(2)},
	"GroupNorm":         {operand.of(2, 4, 2), operand.of(4), operand.of(4)},
	"BatchNorm":         {operand.of(4, 2), operand.of(2), operand.of(2)},
	"Linear":            {operand.of(3, 2), operand.of(4, 2), operand.of(4)},
	"Scatter":           {operand.of(3, 2), index.of(2, 2), operand.of(2, 3)},
	"ScatterAdd":        {operand.of(3, 2), index.of(2, 2), operand.of(2, 3)},
	"IndexAdd":          {operand.of(2, 2), index.of(2), operand.of(2, 2)},
	"IndexAddInPlace":   {operand.of(2, 2), index.of(2), operand.of(2, 2)},
	"Imag":              {complexOperand.of(3)},
	"ViewAsReal":        {complexOperand.of(2, 3)},
	"ViewAsComplex":     {operand.of(3, 2)},
	"BitwiseNot":        {index.of(3)},
	"BitwiseAnd":        {index.of(3), index.of(3)},
	"BitwiseOr":         {index.of(3), index.of(3)},
	"BitwiseXor":        {index.of(3), index.of(3)},
	"BitwiseLeftShift":  {index.of(3), index.of(3)},
	"BitwiseRightShift": {index.of(3), index.of(3)},
	"OneHot":            {index.of(3)},
	"Where":             {mask.of(2, 1), operand.of(3), operand.of(2, 3)},
}

func (v *inventor) among(choices ...int) int { return choices[v.IntN(len(choices))] }

func (v *inventor) tensor(first bool) *tensor.Tensor {
	shape := make([]int, v.among(0, 1, 1, 2, 2, 2, 3, 4))
	for d := range shape {
		if shape[d] = 2; v.wild {
			shape[d] = v.among(0, 1, 1, 2, 2, 2, 3)
		}
	}
	role := role(v.among(0, 0, 0, 0, 1, 2))
	if first {
		role = operand
	}
	if len(v.hints) > 0 {
		shape, role, v.hints = v.hints[0].shape, v.hints[0].role, v.hints[1:]
	}
	values, dtype := v.values, v.dtype
	switch {
	case v.wild && v.IntN(60) == 0:
		return nil
	case v.wild && v.IntN(6) == 0:
		dtype = tensor.DType(v.IntN(int(prim.DTypeCount)))
	case role == complexOperand:
		dtype = tensor.Complex128
	case role == mask:
		values, dtype = tensor.Bool, tensor.Bool
	case role == index && !v.wild:
		values, dtype = tensor.Bool, tensor.Int64
	case role == index:
		dtype = tensor.Int64
	}

	random := tensor.Factory{Generator: tensor.NewGenerator(v.Uint64())}
	t := random.RandInt(4, shape...).To(values)
	if values.IsFloat() {
		t = random.RandInt(24, shape...).SubScalar(8).DivScalar(8)
	}
	if values.IsComplex() {
		t = tensor.Factory{DType: values, Generator: random.Generator}.Randn(shape...)
	}
	if t = t.To(dtype).ToDevice(v.device); v.IntN(3) == 0 {
		t = tensor.Stack(-1, t, t).Select(-1, 1).Detach() // with gaps and an offset
	}
	if v.IntN(2) == 0 {
		return t
	}
	if dtype.IsFloat() || dtype.IsComplex() && values.IsComplex() {
		v.leaves = append(v.leaves, t.RequireGrad())
	}
	return t.Clone() // which, unlike a leaf, may be changed in place
}

func (v *inventor) value(of reflect.Type, first bool) reflect.Value {
	switch reflect.Zero(of).Interface().(type) {
	case *tensor.Tensor:
		return reflect.ValueOf(v.tensor(first))
	case *tensor.Generator:
		return reflect.ValueOf(tensor.NewGenerator(v.Uint64()))
	case tensor.Factory:
		return reflect.ValueOf(tensor.Factory{
			DType: v.dtype, Device: v.device, Generator: tensor.NewGenerator(v.Uint64()),
		})
	case tensor.Device:
		return reflect.ValueOf(v.device)
	case string:
		equations := []string{
			"ij,jk", "ii", "...i,...i->...", "i,j->ji", "ij->",
			"bij,bj->ib", "i,i,i", "i->ii", "i..j", "->", "",
		}
		return reflect.ValueOf(equations[v.IntN(len(equations))])
	case int:
		if v.wild {
			return reflect.ValueOf(v.among(-5, -2, -1, -1, 0, 0, 0, 1, 1, 1, 2, 2, 3, 7, math.MaxInt, math.MinInt, math.MaxInt/2))
		}
		return reflect.ValueOf(v.among(-1, 0, 0, 1, 1, 2, 2))
	case float64:
		numbers := []float64{0, 0.5, 1, 2, 3, -1, 1e30, math.Inf(1), math.Inf(-1), math.NaN()}
		if !v.wild {
			numbers = numbers[:5]
		}
		return reflect.ValueOf(numbers[v.IntN(len(numbers))])
	}
	out := reflect.New(of).Elem()
	switch of.Kind() {
	case reflect.Bool:
		out.SetBool(v.IntN(2) == 0)
	case reflect.Uint8:
		out.SetUint(uint64(v.among(0, 1, 2, 3, 200)))
	case reflect.Pointer:
		out.Set(reflect.New(of.Elem()))
		out.Elem().Set(v.value(of.Elem(), false))
	case reflect.Slice:
		for range v.among(0, 1, 1, 2, 2, 3) {
			out = reflect.Append(out, v.value(of.Elem(), false))
		}
	case reflect.Struct:
		for i := range out.NumField() {
			if field := out.Field(i); field.CanSet() && v.IntN(4) == 0 {
				field.Set(v.value(field.Type(), false))
			}
		}
	}
	return out
}

// invoke returns the tensors that op gives, or Strut's refusal.
func invoke(op reflect.Value, args []reflect.Value) (outputs []*tensor.Tensor, refusal error) {
	call := op.Call
	if op.Type().IsVariadic() {
		call = op.CallSlice
	}
	refusal = tensor.Try(func() {
		for _, result := range call(args) {
			switch result := result.Interface().(type) {
			case *tensor.Tensor:
				outputs = append(outputs, result)
			case []*tensor.Tensor:
				outputs = append(outputs, result...)
			}
		}
	})
	return slices.DeleteFunc(outputs, func(out *tensor.Tensor) bool { return out == nil }), refusal
}

// call runs op on made-up arguments, then backward. It returns Strut's refusal, and
// fails the test on any other panic.
func (v *inventor) call(
	t *testing.T, name string, op reflect.Value,
) (outputs, grads []*tensor.Tensor, what string, refusal error) {
	tensor.Seed(v.Uint64())
	var args []reflect.Value
	for of := range op.Type().Ins() {
		arg := v.value(of, len(args) == 0)
		if x, ok := arg.Interface().(*tensor.Tensor); ok && x != nil {
			what += fmt.Sprint(" ", x.DType(), x.Shape())
		} else {
			what += fmt.Sprintf(" %+v", arg)
		}
		args = append(args, arg)
	}
	what = name + what
	defer func() {
		if thrown := recover(); thrown != nil {
			t.Fatalf("%s: %v\n%s", what, thrown, debug.Stack())
		}
	}()
	outputs, refusal = invoke(op, args)
	if refusal != nil || len(outputs) == 0 || !outputs[0].RequiresGrad() || len(v.leaves) == 0 {
		return outputs, nil, what, refusal
	}
	seed := tensor.Linspace(1, float64(outputs[0].Numel()), outputs[0].Numel()).RemainderScalar(3).AddScalar(1)
	grads, err := grad.Of(outputs[:1], v.leaves,
		grad.OutputGrads(seed.Reshape(outputs[0].Shape()...).ToDevice(v.device)), grad.AllowUnused())
	if err != nil && !errors.Is(err, grad.ErrChanged) {
		t.Errorf("%s was accepted, but its backward pass fails: %v", what, err)
	}
	return outputs, grads, what, nil
}

func TestEveryOpInEveryDType(t *testing.T) {
	for name, op := range everyOp() {
		t.Run(name, func(t *testing.T) {
			accepted := 0
			for seed := uint64(0); seed < 600 && accepted < 4; seed++ {
				invent := func(values, dtype tensor.DType) *inventor {
					return &inventor{
						Rand:   rand.New(rand.NewPCG(seed, 1)),
						values: values, dtype: dtype, hints: hints[name],
					}
				}
				if _, _, _, refusal := invent(tensor.Float64, tensor.Float64).call(t, name, op); refusal != nil {
					continue
				}
				accepted++
				for _, d := range prim.DTypes(prim.Ordered) {
					dtype := tensor.DType(d)
					want, wantGrads, _, unfit := invent(dtype, tensor.Float64).call(t, name, op)
					got, grads, what, refusal := invent(dtype, dtype).call(t, name, op)
					switch {
					case name == "ViewAsComplex": // which takes no 16-bit floats
					case dtype.IsFloat() && refusal != nil:
						t.Errorf("%s is refused, unlike float64: %v", what, refusal)
					case dtype.IsFloat():
						expectLikeFloat64(t, "the gradient of "+what, dtype, grads, wantGrads)
						fallthrough
					case refusal == nil && unfit == nil:
						expectLikeFloat64(t, what, dtype, got, want)
					}
				}
			}
			if accepted == 0 {
				t.Error("no call was accepted; add a hint")
			}
		})
	}
}

func expectLikeFloat64(t *testing.T, what string, dtype tensor.DType, got, want []*tensor.Tensor) {
	t.Helper()
	name, _, _ := strings.Cut(what, " ")
	switch name {
	case "Factory.Uninitialized":
		return // has no values
	case "RandLike", "RandnLike", "Factory.Rand", "Factory.Randn", "Factory.Uniform", "Factory.Normal":
		return // float64 uses more bits of the stream; see TestDistributions
	}
	storesScalar := strings.Contains(name, "Fill") ||
		strings.Contains(name, "Full") || name == "PadValue" ||
		name == "Factory.Arange" || name == "Factory.Linspace"
	takesTensors := strings.Count(what, "[") > 1 || name == "Diff"
	tolerance := map[tensor.DType]float64{tensor.Float16: 4e-3, tensor.BFloat16: 3e-2}[dtype] + 1e-5
	if len(got) != len(want) {
		t.Fatalf("%s gives %d tensors, but %d in float64", what, len(got), len(want))
	}
	for i, g := range got {
		w := want[i].Detach()
		if g.DType().IsComplex() {
			g, w = g.ViewAsReal(), w.ViewAsReal()
		}
		if !g.DType().IsFloat() && (storesScalar || takesTensors && w.Equal(w.Round())) {
			if g.DType() != tensor.Bool {
				w = w.To(tensor.Int64)
			}
			w = w.To(g.DType()) // an op on two integer tensors may wrap around
		}
		if g.DType() == tensor.Float16 { // what is too large for it is infinite
			w = tensor.Where(w.To(tensor.Float16).IsInf(), w.MulScalar(math.Inf(1)), w)
		}
		scale := 1.0
		if finite := w.MaskedSelect(w.IsFinite()).To(tensor.Float64); finite.Numel() > 0 {
			scale = max(1, finite.Abs().Amax().Item())
		}
		agree := slices.EqualFunc(tensor.ToSlice[float64](g), tensor.ToSlice[float64](w), func(a, b float64) bool {
			return a == b || math.IsNaN(a) && math.IsNaN(b) || math.Abs(a-b) <= tolerance*scale
		})
		if !agree || !slices.Equal(g.Shape(), w.Shape()) {
			t.Errorf("%s is\n%v\nbut in float64\n%v", what, g, want[i])
		}
	}
}

func TestMisuseIsNeverARuntimeError(t *testing.T) {
	for name, op := range everyOp() {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(80) {
				v := &inventor{Rand: rand.New(rand.NewPCG(seed, 2)), wild: true}
				if seed%2 == 0 {
					v.hints = hints[name]
				}
				if _, _, what, refusal := v.call(t, name, op); refusal != nil && !namesAnOp(refusal) {
					t.Fatalf("%s is refused without the op's name: %v", what, refusal)
				}
			}
		})
	}
}

func namesAnOp(err error) bool {
	own, ok := errors.AsType[*tensor.Error](err)
	return ok && own.Op != "" && own.Op[0] <= 'Z'
}
