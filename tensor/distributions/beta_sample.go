package distributions

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/tensor"
)

// Sample draws values without a history. None is exactly 0 or 1.
func (d Beta) Sample(stream *tensor.Generator, shape ...int) *tensor.Tensor {
	f, shape := drawing(d.alpha, stream, shape)
	seed := tensor.ToSlice[int64](f.RandInt(math.MaxInt32, 2))
	random := rand.New(rand.NewPCG(uint64(seed[0]), uint64(seed[1])))
	// In logarithms, since a gamma variate of a small shape underflows.
	logGamma := func(shape float64) float64 {
		boosted := distuv.Gamma{Alpha: shape + 1, Beta: 1, Src: random}.Rand()
		return math.Log(boosted) - random.ExpFloat64()/shape
	}
	x := onHost(func(p []float64) float64 { return 1 / (1 + math.Exp(logGamma(p[1])-logGamma(p[0]))) },
		d.alpha.Expand(shape...), d.beta.Expand(shape...))
	return x.Clamp(0x1p-126, 1-precision(x))
}

// RSample draws values through which gradients reach the parameters, to the first order only.
func (d Beta) RSample(stream *tensor.Generator, shape ...int) *tensor.Tensor {
	x := d.Sample(stream, shape...)
	alpha, beta := d.alpha.Expand(x.Shape()...), d.beta.Expand(x.Shape()...)
	inputs := []*core.Tensor{(*core.Tensor)(alpha), (*core.Tensor)(beta)}
	out := (*core.Tensor)(x.MarkedLike(beta).Clone())
	core.FinishJoint("BetaSample", nil, out.Mode(), []*core.Tensor{out}, inputs,
		append(inputs, (*core.Tensor)(x)), &core.Joint{Gradients: betaGradients, FirstOrderOnly: true})
	return (*tensor.Tensor)(out)
}

func betaGradients(grads, saved []*core.Tensor, wanted []bool) []*core.Tensor {
	results := make([]*core.Tensor, len(wanted))
	for by := range results {
		if wanted[by] {
			slopes := onHost(func(p []float64) float64 { return betaSlope([2]float64(p), p[2], by) },
				(*tensor.Tensor)(saved[0]), (*tensor.Tensor)(saved[1]), (*tensor.Tensor)(saved[2]))
			results[by] = (*core.Tensor)((*tensor.Tensor)(grads[0]).Mul(slopes))
		}
	}
	return results
}

// betaSlope returns how the sample x moves with one of the shapes, if its quantile stays the same:
// minus the derivative of the distribution function, over the density.
func betaSlope(shapes [2]float64, x float64, by int) float64 {
	a, b := shapes[0], shapes[1]
	upperTail := x > a/(a+b) // the smaller tail has more digits
	logTail := func(factor float64) float64 {
		moved := shapes
		if moved[by] *= factor; upperTail {
			return math.Log(mathext.RegIncBeta(moved[1], moved[0], 1-x))
		}
		return math.Log(mathext.RegIncBeta(moved[0], moved[1], x))
	}
	const step = 1e-5
	above, below := logTail(1+step), logTail(1-step)
	logDensity := (a-1)*math.Log(x) + (b-1)*math.Log1p(-x) - mathext.Lbeta(a, b)
	slope := (above - below) / (2 * step * shapes[by]) * math.Exp((above+below)/2-logDensity)
	if upperTail {
		return slope
	}
	return -slope
}

// onHost applies fn to the elements of operands, which have one shape. The result is like the first.
func onHost(fn func(elements []float64) float64, operands ...*tensor.Tensor) *tensor.Tensor {
	together := tensor.ToSlice[float64](tensor.Stack(-1, operands...))
	results := make([]float64, operands[0].Numel())
	for i := range results {
		results[i] = fn(together[i*len(operands):][:len(operands)])
	}
	like := operands[0]
	return like.Detach().ZerosLike().CopyFrom(tensor.FromSlice(results).Reshape(like.Shape()...).ToDevice(like.Device()))
}
