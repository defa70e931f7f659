package cpu

import (
	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels/internal/attention"
)

var _ prim.AttentionKernels = Backend

func (backend) Attention(op prim.Attention) { attentionProblem(op).Forward() }

func (backend) AttentionGrad(op prim.Attention, dQuery, dKey, dValue, dOut prim.View) {
	attentionProblem(op).Backward(attention.Gradients{
		Query: floatsOf(dQuery), Key: floatsOf(dKey),
		Value: floatsOf(dValue), Out: floatsOf(dOut),
	})
}

func attentionProblem(op prim.Attention) *attention.Problem {
	p := &attention.Problem{
		Query: floatsOf(op.Query), Key: floatsOf(op.Key),
		Value: floatsOf(op.Value),
		Out:   floatsOf(op.Out), Stats: headsOf[float32](op.Stats),
		Scale: float32(op.Scale), Diagonal: op.Diagonal, Dropout: op.Dropout,
	}
	switch {
	case !op.Mask.Present():
	case op.Mask.DType == prim.Bool:
		p.Visible = headsOf[bool](op.Mask)
	default:
		p.Bias = headsOf[float32](op.Mask)
	}
	return p
}

func headsOf[T any](v prim.View) attention.Heads[T] {
	return attention.Heads[T]{
		Data: elements[T](v), Shape: [4]int(v.Shape), Strides: [4]int(v.Strides),
	}
}

func floatsOf(v prim.View) attention.Floats {
	return attention.Floats{
		Data: bytesOf(v), DType: v.DType, Shape: [4]int(v.Shape), Strides: [4]int(v.Strides),
	}
}
