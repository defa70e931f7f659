package tensor

import (
	"reflect"
	"slices"

	"github.com/strut/strut/internal/prim"
)

// An Epilogue is the ops that often follow a convolution or a linear layer, in this order. Any may
// be left out. Where nothing is recorded, the CPU does them to each part of the product while that
// is still in the cache. The result is the same as that of the separate ops.
type Epilogue struct {
	// Norm is a batch norm by running statistics.
	Norm *RunningNorm
	// Residual is added.
	Residual *Tensor
	// Activation may be any function. These are the fast ones: the methods ReLU, ReLUInPlace,
	// GELU, GELUTanh, SiLU, Sigmoid and Tanh, as in (*tensor.Tensor).GELU.
	Activation func(*Tensor) *Tensor
}

// A RunningNorm holds the arguments of [Tensor.BatchNorm] outside training.
type RunningNorm struct {
	Weight, Bias, Mean, Variance *Tensor
	Eps                          float64
}

func (n *RunningNorm) options() BatchNormOptions {
	return BatchNormOptions{RunningMean: n.Mean, RunningVar: n.Variance, Eps: n.Eps}
}

// Conv2d is x.Conv2d(weight, bias, options), and then e.
func (e Epilogue) Conv2d(x, weight, bias *Tensor, options ConvOptions) *Tensor {
	if x.Rank() != 4 {
		return e.after(x.Conv2d(weight, bias, options))
	}
	return x.conv(2, weight, bias, options, e)
}

// after runs e as separate ops.
func (e Epilogue) after(y *Tensor) *Tensor {
	if e.Norm != nil {
		y = y.BatchNorm(e.Norm.Weight, e.Norm.Bias, e.Norm.options())
	}
	if e.Residual != nil {
		y = y.Add(e.Residual)
	}
	if e.Activation != nil {
		y = e.Activation(y)
	}
	return y
}

func codeOf(activation func(*Tensor) *Tensor) uintptr {
	return reflect.ValueOf(activation).Pointer()
}

var fastActivations = map[uintptr]prim.UnaryOp{
	codeOf((*Tensor).ReLU): prim.ReLU, codeOf((*Tensor).ReLUInPlace): prim.ReLU,
	codeOf((*Tensor).GELU): prim.GELU, codeOf((*Tensor).GELUTanh): prim.GELUTanh,
	codeOf((*Tensor).SiLU): prim.SiLU, codeOf((*Tensor).Sigmoid): prim.Sigmoid,
	codeOf((*Tensor).Tanh): prim.Tanh,
}

// withOperands appends e's tensors, some of which may be nil.
func (e Epilogue) withOperands(operands ...*Tensor) []*Tensor {
	if n := e.Norm; n != nil {
		operands = append(operands, n.Weight, n.Bias, n.Mean, n.Variance)
	}
	return append(operands, e.Residual)
}

// fuses reports whether one kernel may compute a result of that shape from operands: all have one
// dtype, and neither a graph nor an observer needs the steps in between.
func (e Epilogue) fuses(shape []int, operands []*Tensor) bool {
	mode := meet(operands...)
	_, mixed := mode.Precision()
	differs := func(t *Tensor) bool { return t != nil && t.DType() != operands[0].DType() }
	return mode.NoGrad() && !mode.Observed() && !mixed && !slices.ContainsFunc(operands, differs) &&
		(e.Residual == nil || slices.Equal(e.Residual.shape(), shape))
}

// describe returns what a kernel can do of e for the result y, and the rest.
func (e Epilogue) describe(y *Tensor) (fused prim.Epilogue, rest Epilogue) {
	if n := e.Norm; n != nil {
		fused.Norm = &prim.BatchNorm{
			Eps:  y.checkBatchNorm(n.Weight, n.Bias, n.options()).Eps,
			Mean: n.Mean.operand(), Variance: n.Variance.operand(),
			Weight: n.Weight.operand(), Bias: n.Bias.operand(),
		}
	}
	fused.Residual = e.Residual.operand()
	if fused.Activation, fused.Activates = fastActivations[codeOf(e.Activation)]; !fused.Activates {
		rest.Activation = e.Activation
	}
	return fused, rest
}

// outputThen is output and an epilogue.
func (c convolution) outputThen(x, weight, bias *Tensor, e Epilogue) *Tensor {
	operands := e.withOperands(x, weight, bias)
	kernel, ok := fused[prim.ServingKernels](x)
	if !ok || product(c.yShape) == 0 || c.isMostlyPadding() || !e.fuses(c.yShape, operands) {
		return e.after(c.output(x, weight, bias))
	}
	y := imageResult(c.yShape, operands...)
	then, rest := e.describe(y)
	var filters prim.Weight
	if kernel.PacksFilters(weight.layout(), c.groups, c.window) {
		filters = weight.core().Weight(kernel)
	} else {
		filters.View = weight.operand()
	}
	kernel.ConvThen(y.operand(), x.operand(), filters, bias.operand(), c.window, then)
	fusion{inputs: operands}.finish("Conv", nil, y)
	return rest.after(y)
}

// Linear is x.Linear(weight, bias), and then e.
func (e Epilogue) Linear(x, weight, bias *Tensor) *Tensor {
	rows, in, features := x.linearSizes(weight, bias)
	operands, shape := e.withOperands(x, weight, bias), x.shapeWith(x.Rank()-1, features)
	kernel, ok := fused[prim.ServingKernels](x)
	multiplier, multiplies := x.backend().(prim.BlockMultiplier)
	takesWeight := !weight.isEncoded() ||
		multiplies && multiplier.MultipliesBlocks(weight.Encoding(), rows)
	if !ok || !takesWeight || e.Norm != nil || rows*features == 0 || !e.fuses(shape, operands) {
		return e.after(x.Linear(weight, bias))
	}
	y := result(x.DType(), rowMajor(shape), operands...)
	then, rest := e.describe(y)
	if weight.isEncoded() {
		then.Residual = e.Residual.contiguousOperand()
		kernel.LinearBlocksThen(y.operand(), x.contiguousOperand(), weight.core().Blocks(),
			bias.contiguousOperand(), then)
	} else {
		if e.Residual != nil {
			then.Residual = e.Residual.operandShaped(e.Residual.layout(), 1, rows, features)
		}
		kernel.MatMulThen(y.operandShaped(y.layout(), 1, rows, features),
			x.operandShaped(x.layout(), 1, rows, in),
			prim.Transposed(weight.operandShaped(weight.layout(), 1, features, in)), bias.operand(), then)
	}
	fusion{inputs: operands}.finish("Linear", nil, y)
	return rest.after(y)
}
