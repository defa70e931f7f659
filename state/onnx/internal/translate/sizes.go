package translate

import (
	"math"
	"slices"

	"github.com/strut/strut/state/onnx/internal/trace"
	"github.com/strut/strut/tensor"
)

// A dimension is a size that varies, and that the graph can read off a value.
type dimension struct {
	of   *trace.Value
	axis int
}

func (d dimension) size() trace.Size { return d.of.Shape[d.axis] }

func dimensionsOf(values ...*trace.Value) (dims []dimension) {
	for _, v := range values {
		for axis := 0; v != nil && axis < len(v.Shape); axis++ {
			if !v.Shape[axis].Fixed() {
				dims = append(dims, dimension{v, axis})
			}
		}
	}
	return dims
}

// A term is a size that the graph can compute. emit adds the nodes for it, as a scalar.
type term struct {
	size trace.Size
	emit func() string
}

// dimensionTerms returns the distinct dimensions: the model's inputs', this step's, and the latest.
func (c *call) dimensionTerms() (terms []term) {
	const most = 24 // which bounds the search, and the chance of a false match
	earlier := slices.Clone(c.dims)
	slices.Reverse(earlier)
	for _, d := range slices.Concat(c.inputDims, dimensionsOf(c.Inputs...), earlier) {
		known := slices.ContainsFunc(terms, func(t term) bool { return slices.Equal(t.size, d.size()) })
		if !known && len(terms) < most {
			terms = append(terms, term{d.size(), func() string {
				return c.gather(c.op("Shape", c.names[d.of]), 0, c.integer(d.axis))
			}})
		}
	}
	return terms
}

func plus(a, b int) int  { return a + b }
func minus(a, b int) int { return a - b }
func times(a, b int) int { return a * b }

// combined returns op of each of left with each of right.
func (c *call) combined(op string, compute func(a, b int) int, left, right []term) (terms []term) {
	for _, a := range left {
		for _, b := range right {
			terms = append(terms, term{a.size.With(b.size, compute), func() string {
				return c.op(op, a.emit(), b.emit())
			}})
		}
	}
	return terms
}

// size returns a scalar of int64 that is want in each recording, by the simplest formula that fits.
func (c *call) size(want trace.Size) string {
	if want.Fixed() {
		return c.integer(want[0])
	}
	dims := c.dimensionTerms()
	if i := slices.IndexFunc(dims, func(t term) bool { return slices.Equal(t.size, want) }); i >= 0 {
		return dims[i].emit()
	}
	products := c.combined("Mul", times, dims, dims)
	for _, t := range slices.Concat(dims, products,
		c.combined("Add", plus, dims, dims), c.combined("Sub", minus, dims, dims),
		c.combined("Mul", times, products, dims)) {
		if x := c.linear(t, want); x != "" {
			return x
		}
	}
	for _, t := range dims {
		if x := c.quotient(t, want); x != "" {
			return x
		}
	}
	return c.failf("it takes a number that was %v in the traces, which is no simple function "+
		"of a tensor's sizes", want)
}

// linear returns want as slope·t + offset, or "" if it is not.
func (c *call) linear(t term, want trace.Size) string {
	other := slices.IndexFunc(t.size, func(n int) bool { return n != t.size[0] })
	if other < 0 {
		return ""
	}
	slope := (want[other] - want[0]) / (t.size[other] - t.size[0])
	offset := want.With(t.size, func(w, n int) int { return w - slope*n })
	if !offset.Fixed() {
		return ""
	}
	x := t.emit()
	if slope != 1 {
		x = c.op("Mul", x, c.integer(slope))
	}
	if offset[0] != 0 {
		x = c.op("Add", x, c.integer(offset[0]))
	}
	return x
}

// quotient returns want as (t + offset)/divisor rounded down, if only one such formula fits.
// With several, the recordings do not tell where it steps.
func (c *call) quotient(t term, want trace.Size) (x string) {
	const largestDivisor = 16
	for divisor := 2; divisor <= largestDivisor; divisor++ {
		lacking := want.With(t.size, func(w, n int) int { return w*divisor - n })
		least, most := slices.Max(lacking), slices.Min(lacking)+divisor-1
		exact := lacking.Is(0) // as for a size that is always a multiple
		if least != most && !exact {
			continue
		}
		if x != "" {
			return ""
		}
		x = c.op("Div", c.op("Add", t.emit(), c.integer(least)), c.integer(divisor))
	}
	return x
}

// sizes is size for a vector.
func (c *call) sizes(sizes ...trace.Size) string {
	var parts []string
	fixed := []int{}
	for _, size := range sizes {
		if size.Fixed() {
			fixed, parts = append(fixed, size[0]), append(parts, c.list(size[0]))
		} else {
			parts = append(parts, c.unsqueeze(c.size(size), 0))
		}
	}
	switch {
	case len(fixed) == len(sizes):
		return c.list(fixed...)
	case len(parts) == 1:
		return parts[0]
	}
	return c.opWith("Concat", with{"axis": 0}, parts...)
}

// always returns a size that is n in each recording of like.
func always(n int, like trace.Size) trace.Size { return slices.Repeat(trace.Size{n}, len(like)) }

// number returns a scalar that is want in each recording: a size, or a multiple of a power of one,
// such as 1/√length.
func (c *call) number(dtype tensor.DType, want trace.Number) string {
	if isFixed(want) {
		return c.scalar(dtype, want[0])
	}
	if whole, ok := wholeNumbers(want); ok {
		return c.cast(c.size(whole), tensor.Int64, dtype)
	}
	dims := c.dimensionTerms()
	for _, t := range slices.Concat(dims, c.combined("Mul", times, dims, dims)) {
		for _, shift := range []float64{0, -1, 1} {
			for _, power := range []float64{1, -1, 0.5, -0.5} {
				if factor, ok := commonFactor(want, t.size, shift, power); ok {
					wide := func(v float64) string { return c.scalar(tensor.Float64, v) }
					base := c.op("Add", c.cast(t.emit(), tensor.Int64, tensor.Float64), wide(shift))
					return c.cast(c.op("Mul", c.op("Pow", base, wide(power)), wide(factor)), tensor.Float64, dtype)
				}
			}
		}
	}
	return c.failf("it takes a number that was %v in the traces, which is no simple function "+
		"of a tensor's sizes", want)
}

func wholeNumbers(numbers trace.Number) (whole trace.Size, ok bool) {
	for _, v := range numbers {
		if whole = append(whole, int(v)); v != math.Trunc(v) || math.Abs(v) > 1<<53 {
			return nil, false
		}
	}
	return whole, true
}

// commonFactor finds the factor with which want is always factor·(size + shift)^power.
func commonFactor(
	want trace.Number, size trace.Size, shift, power float64,
) (factor float64, ok bool) {
	factor = want[0] / math.Pow(float64(size[0])+shift, power)
	for i, v := range want {
		const precision = 1e-6 // Go may have computed it in float32
		if !(math.Abs(factor*math.Pow(float64(size[i])+shift, power)-v) <= precision*math.Abs(v)) {
			return 0, false
		}
	}
	return factor, true
}
