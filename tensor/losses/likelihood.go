package losses

import (
	"cmp"
	"math"

	"github.com/strut/strut/tensor"
	"github.com/strut/strut/tensor/internal/op"
)

// GaussianOptions adjust GaussianNLL. The zero value gives PyTorch's defaults.
type GaussianOptions struct {
	Full      bool    // adds the constant log(2π)/2
	Eps       float64 // is the least variance; 0 means 1e-6
	Reduction tensor.Reduction
}

// GaussianNLL reduces (log(variance) + (mean - target)²/variance)/2. The variance has the mean's
// shape, or lacks its last dimension, or has size one in some. It waits for the device, to refuse a
// negative variance.
func GaussianNLL(mean, target, variance *tensor.Tensor, o GaussianOptions) *tensor.Tensor {
	x, y := alike(mean, target, "target")
	v := variance.To(x.DType())
	if v.Rank() == x.Rank()-1 {
		v = v.Unsqueeze(-1)
	}
	fits := v.Rank() == x.Rank()
	for d, size := range v.Shape() {
		fits = fits && (size == 1 || size == x.Size(d))
	}
	if !fits {
		op.Failf([]*tensor.Tensor{mean, variance},
			"the variance needs the mean's shape, or that without its last dimension or with ones")
	}
	least, eps := math.Inf(1), cmp.Or(o.Eps, 1e-6)
	if v.Numel() > 0 {
		least = v.Detach().Amin().Item()
	}
	if least < 0 {
		op.Failf([]*tensor.Tensor{variance},
			"a variance is %v; Exp or Softplus keeps it positive", least)
	}
	if least < eps { // the bound leaves the derivative alone, so a variance below it can recover
		v = v.Sub(v.Detach()).Add(v.Detach().ClampMin(eps))
	}
	terms := x.Sub(y).Square().Div(v).Add(v.Log())
	if o.Full {
		terms = terms.AddScalar(math.Log(2 * math.Pi))
	}
	return reduced(terms.MulScalar(0.5), o.Reduction, mean)
}

// PoissonOptions adjust PoissonNLL. The zero value gives PyTorch's defaults.
type PoissonOptions struct {
	// Rates says that the prediction holds rates, not their logarithms: PyTorch's log_input=False.
	Rates     bool
	Eps       float64 // is added to a rate before its logarithm is taken; 0 means 1e-8
	Full      bool    // adds Stirling's approximation of log(target!)
	Reduction tensor.Reduction
}

// PoissonNLL reduces rate - target·log(rate), for a prediction of log(rate) and counts in its
// shape.
func PoissonNLL(prediction, target *tensor.Tensor, o PoissonOptions) *tensor.Tensor {
	x, counts := alike(prediction, target, "target")
	var terms *tensor.Tensor
	if o.Rates {
		terms = x.Sub(counts.Mul(x.AddScalar(cmp.Or(o.Eps, 1e-8)).Log()))
	} else {
		terms = x.Exp().Sub(counts.Mul(x))
	}
	if o.Full {
		small := counts.LeScalar(1)
		n := counts.MaskedFill(small, 1)
		stirling := n.AddScalar(0.5).Mul(n.Log()).Sub(n).AddScalar(math.Log(2*math.Pi) / 2)
		terms = terms.Add(stirling.MaskedFill(small, 0))
	}
	return reduced(terms, o.Reduction, prediction)
}
