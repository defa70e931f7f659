package doctor

import (
	"fmt"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/internal/inner"
	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels"
	"github.com/strut/strut/tensor"
)

var products = []trial{
	{"matrices", floats, func(s *source) tensors {
		return tensors{s.variable(131, 150).MatMul(s.variable(150, 101))}
	}},
	{"vectors", floats, func(s *source) tensors {
		m, v := s.variable(70, 131), s.variable(131)
		return tensors{m.MatMul(v), s.variable(3, 70).MatMul(m)}
	}},
	{"a batch", floats, func(s *source) tensors {
		return tensors{s.variable(11, 7, 9).MatMul(s.variable(11, 5, 9).Transpose(1, 2))}
	}},
	{"a bias, with aligned rows", floats, func(s *source) tensors {
		return tensors{s.variable(2, 24, 64).Linear(s.weight(96, 64), s.variable(96))}
	}},
	{"a bias, with odd rows", floats, func(s *source) tensors {
		return tensors{s.variable(19, 33).Linear(s.weight(65, 33), s.variable(65))}
	}},
	{"TF32", floats[:1], func(s *source) (product tensors) {
		exact := s.normal(72, 64).To(tensor.Float16).To(s.DType) // TF32 has as many bits
		must(grad.AllowTF32(true, func(in ...*tensor.Tensor) error {
			product = tensors{in[0].MatMul(in[0].T())}
			return nil
		}, exact))
		return product
	}},
	{"integers", integers[:2], func(s *source) tensors {
		return tensors{s.normal(19, 33).MatMul(s.normal(33, 21))}
	}},
}

func quantized() (trials []trial) {
	const outputs, inputs = 37, 512
	dtypes := []tensor.DType{tensor.Float32, tensor.Float16, tensor.BFloat16}
	for encoding := range prim.EncodingCount {
		if encoding == prim.Dense {
			continue
		}
		trials = append(trials, trial{fmt.Sprint(encoding), dtypes, func(s *source) tensors {
			weight := s.encoded(encoding, outputs, inputs)
			if s.isReference {
				weight = weight.Dequantize()
			}
			weight = weight.To(s.DType).ToDevice(s.Device)
			// The CPU rounds the input to 8 bits, which leaves -1, 0 and 1 as they are.
			x := s.of(func() float64 { return float64(s.random.IntN(3) - 1) }, 21, inputs)
			return tensors{
				x.Narrow(0, 0, 1).Linear(weight, nil), x.Narrow(0, 0, 3).Linear(weight, nil),
				x.Linear(weight, s.normal(outputs)), weight.Embedding(s.indices(outputs, 5)),
			}
		}})
	}
	return trials
}

// encoded returns a quantized float32 matrix on the CPU. Most encodings have no quantizer, and get
// random blocks.
func (s *source) encoded(encoding tensor.Encoding, rows, columns int) *tensor.Tensor {
	if encoding.Writable() {
		normal := func() float32 { return float32(s.random.NormFloat64()) }
		return drawn(normal, []int{rows, columns}).Quantize(encoding)
	}
	t := core.NewEncoded(kernels.CPU, encoding, prim.Float32, rows, columns)
	blocks := make([]byte, rows*encoding.RowBytes(columns))
	for i := range blocks {
		blocks[i] = byte(s.random.Uint32())
		if i%2 == 1 { // any pair may be a float16 scale: keep it below 1/128
			blocks[i] &^= 0x60
		}
	}
	kernels.CPU.Upload(t.Blocks().View, blocks)
	return inner.Public(t)
}
