package nnlayers

import (
	"slices"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/tensor"
)

// Then is what follows a convolution or a linear layer, in this order. Any of it may be nil.
//
// Where no gradient is recorded, as in grad.Infer, it is done in one pass with the product, which
// is faster and gives the same result. [Sequential] does that by itself.
type Then struct {
	Norm *BatchNorm
	// Residual is added. After a Norm it overwrites that layer's output, to save memory.
	Residual   *tensor.Tensor
	Activation Layer
}

// ForwardThen is Forward, and then the layers of then.
func (c *Conv2d) ForwardThen(x *tensor.Tensor, then Then) *tensor.Tensor {
	if c.Hooked() || !then.fuses(x) {
		return then.after(c.Forward(x))
	}
	e, rest := then.epilogue(x)
	x = c.options.padded(x)
	return rest.after(e.Conv2d(x, c.Weight.ValueFor(x), c.Bias.ValueFor(x), c.options.ConvOptions))
}

// ForwardThen is Forward, and then the layers of then.
func (l *Linear) ForwardThen(x *tensor.Tensor, then Then) *tensor.Tensor {
	if l.Hooked() || !then.fuses(x) || len(l.Weight.Parametrizations()) > 0 {
		return then.after(l.Forward(x))
	}
	e, rest := then.epilogue(x)
	return rest.after(e.Linear(x, l.Weight.WeightFor(x), l.Bias.ValueFor(x)))
}

// after runs the layers one by one.
func (t Then) after(y *tensor.Tensor) *tensor.Tensor {
	add := (*tensor.Tensor).Add
	if t.Norm != nil {
		y, add = t.Norm.Forward(y), (*tensor.Tensor).AddInPlace
	}
	if t.Residual != nil {
		y = add(y, t.Residual)
	}
	if t.Activation != nil {
		y = t.Activation.Forward(y)
	}
	return y
}

// fuses reports whether a pass over x can do without the Forward of the norm.
func (t Then) fuses(x *tensor.Tensor) bool {
	n := t.Norm
	return !grad.Enabled(x) && (n == nil || !n.Hooked() && !n.TrainingFor(x) && !n.noRunningStats &&
		n.RunningMean != nil && slices.Contains(n.ranks, x.Rank()))
}

// epilogue returns as much of t as tensor ops can stand in for, and the rest.
func (t Then) epilogue(x *tensor.Tensor) (e tensor.Epilogue, rest Then) {
	if n := t.Norm; n != nil {
		e.Norm = &tensor.RunningNorm{
			Weight: n.Weight.ValueFor(x), Bias: n.Bias.ValueFor(x),
			Mean: n.RunningMean, Variance: n.RunningVar, Eps: n.eps,
		}
	}
	e.Residual = t.Residual
	if f, ok := t.Activation.(*Func); ok && !f.Hooked() {
		e.Activation = f.fn
	} else {
		rest.Activation = t.Activation
	}
	return e, rest
}

// forwardFirst runs the first of layers, and those after it that can be fused with it.
func forwardFirst(x *tensor.Tensor, layers []Layer) (y *tensor.Tensor, rest []Layer) {
	var then Then
	switch first := layers[0].(type) {
	case *Conv2d:
		then.Norm, rest = take[*BatchNorm](layers[1:])
		then.Activation, rest = takeFunc(rest)
		return first.ForwardThen(x, then), rest
	case *Linear:
		then.Activation, rest = takeFunc(layers[1:])
		return first.ForwardThen(x, then), rest
	default:
		return first.Forward(x), layers[1:]
	}
}

func takeFunc(layers []Layer) (first Layer, rest []Layer) {
	if f, rest := take[*Func](layers); f != nil {
		return f, rest
	}
	return nil, layers
}

// take returns the first of layers if it is an L, and those that are left.
func take[L Layer](layers []Layer) (first L, rest []Layer) {
	if len(layers) > 0 {
		if l, ok := layers[0].(L); ok {
			return l, layers[1:]
		}
	}
	return first, layers
}
