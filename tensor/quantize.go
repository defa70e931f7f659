package tensor

import (
	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels"
)

// An Encoding says how a tensor's values are stored. In any but Dense the tensor is quantized:
// it keeps its shape and floating-point dtype, and cannot be changed or trained. It can be the
// weight of [Tensor.Linear] and [Tensor.Embedding], and be cloned, converted and moved. Any other
// op fails with [ErrEncoded].
type Encoding = prim.Encoding

// The encodings. Those that start with Q are GGUF's. They cut each row into blocks of 32 values,
// or of 256 if the name ends in K.
const (
	Dense    = prim.Dense    // not quantized
	Int8Rows = prim.Int8Rows // 8 bits a value, and one scale for each row
	Q8_0     = prim.Q8_0     // 8.5 bits a value
	Q4_0     = prim.Q4_0     // 4.5 bits
	Q4_1     = prim.Q4_1     // 5 bits
	Q5_0     = prim.Q5_0     // 5.5 bits
	Q5_1     = prim.Q5_1     // 6 bits
	Q4_K     = prim.Q4_K     // 4.5 bits
	Q5_K     = prim.Q5_K     // 5.5 bits
	Q6_K     = prim.Q6_K     // 6.6 bits
	F16      = prim.F16      // float16, in a tensor of any dtype
	BF16     = prim.BF16     // bfloat16, likewise
)

// Encoding returns how t's values are stored.
func (t *Tensor) Encoding() Encoding { return t.present().Encoding() }

func (t *Tensor) isEncoded() bool { return t.Encoding() != Dense }

// Quantize returns t's values rounded to Int8Rows, Q8_0, Q4_0, F16 or BF16, without a history.
// Q8_0 and Q4_0 give the same bytes as llama.cpp. All values must be finite. It returns t if that
// has the encoding, and for Dense it is Dequantize.
func (t *Tensor) Quantize(encoding Encoding) *Tensor {
	switch {
	case encoding == t.Encoding():
		return t
	case encoding == Dense:
		return t.Dequantize()
	case !encoding.Writable():
		t.failf("cannot quantize to %v; choose Int8Rows, Q8_0, Q4_0, F16 or BF16", encoding)
	}
	out := (*Tensor)(core.NewEncoded(kernels.CPU, encoding, t.DType().prim(), t.shape()...))
	values := t.unmarked().Dequantize().ToDevice(CPU).rows()
	check(kernels.CPU.(prim.BlockEncoder).Encode(out.core().Blocks(), values.operand()), t)
	out.finishWith("Quantize", attributes{ints("encoding", int(encoding))}, from(t))
	return out.ToDevice(t.Device())
}

// Dequantize returns the values of a quantized t in a dense tensor, and any other t itself.
func (t *Tensor) Dequantize() *Tensor {
	if !t.isEncoded() {
		return t
	}
	out := result(Float32, t.layout(), t)
	decode(out, t.core().Blocks())
	return out.convertedOnce(t.DType()).finish("Dequantize", untrainable(t))
}

// untrainable is the derivative with respect to a quantized weight, which fails.
func untrainable(weight *Tensor) core.Partial {
	return wrt(weight, func(_ *Tensor, s saved) *Tensor {
		s[0].failf("%w as %v, so it cannot be trained; freeze it with module.Freeze and add LoRA, "+
			"or dequantize it first", ErrEncoded, s[0].Encoding())
		return nil
	}, weight)
}

func (t *Tensor) copiedBlocks(op string, device Device, dtype DType) *Tensor {
	backend := Factory{Device: device}.empty(0).backend()
	return (*Tensor)(t.core().CopyBlocks(backend, dtype.prim())).finish(op, wrt(t, passOn))
}

// decode writes the values of blocks to the contiguous float32 out.
func decode(out *Tensor, blocks prim.Blocks) {
	if out.Numel() == 0 {
		return
	}
	values := out.operand().With(prim.RowMajor(blocks.Shape[0], out.Size(-1)))
	if floats, ok := blocks.Floats(); ok {
		out.backend().Copy(values, floats)
		return
	}
	decoder, ok := out.backend().(prim.BlockDecoder)
	if !ok {
		panic(prim.NoKernel(out.backend().String(), blocks.Encoding))
	}
	decoder.Decode(values, blocks)
}

// convertedOnce returns the temporary t in dtype, and releases t if that takes a copy.
func (t *Tensor) convertedOnce(dtype DType) *Tensor {
	if t.DType() == dtype {
		return t
	}
	defer release(t)
	return t.copied(dtype, t.layout())
}
