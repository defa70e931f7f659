//go:build cuda

package kernels_cuda

import (
	"math"
	"testing"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels"
)

// blocks returns random bytes for rows of an encoding. As in a slab, they may follow other rows.
func (r *trial) blocks(encoding prim.Encoding, rows, length int, next func() float64) prim.View {
	bytes := encoding.RowBytes(length)
	return r.filledBy(prim.RowMajor(rows, bytes).At(r.IntN(2)*bytes), prim.Uint8, next)
}

func decodeWith(b kernels.Backend, dst prim.View, src prim.Blocks) {
	if values, ok := src.Floats(); ok {
		b.Copy(dst, values)
	} else {
		b.(prim.BlockDecoder).Decode(dst, src)
	}
}

// rowLengths are shorter and longer than what a warp reads at once, and odd where they can be.
func rowLengths(encoding prim.Encoding) []int {
	if encoding.Block() == 1 {
		return []int{3, 40, 531, 776}
	}
	return []int{encoding.Block(), 768 + encoding.Block()}
}

func TestDecode(t *testing.T) {
	r := newTrial(t)
	for encoding := prim.Dense + 1; encoding < prim.EncodingCount; encoding++ {
		for _, length := range rowLengths(encoding) {
			const rows = 7
			r.compare(encoding, func(b kernels.Backend, v []prim.View) {
				decodeWith(b, v[0], prim.Blocks{View: v[1], Encoding: encoding})
			},
				r.filled(r.dense(rows, length), prim.Float32),
				r.blocks(encoding, rows, length, func() float64 { return r.small(prim.Uint8) }))
		}
	}
}

// The CPU's own LinearBlocks rounds its inputs, so the sums here are of the decoded values.
func TestLinearBlocks(t *testing.T) {
	r := newTrial(t)
	// Whichever bytes are scales, they are finite and of like sizes.
	tame := func() float64 { return float64(r.IntN(2)*128 + 56 + r.IntN(8)) }
	onGPU := func(v prim.View) prim.View { return r.moved(v, kernels.CPU, r.gpu) }
	for encoding := prim.Dense + 1; encoding < prim.EncodingCount; encoding++ {
		for _, length := range rowLengths(encoding) {
			for _, inputs := range []int{1, 3, mostBlockInputs} {
				const rows = 5
				weight := prim.Blocks{View: r.blocks(encoding, rows, length, tame), Encoding: encoding}
				decoded := r.filled(r.dense(rows, length), prim.Float32)
				decodeWith(kernels.CPU, decoded, weight)
				x, bias := r.filled(r.dense(inputs, length), prim.Float32), prim.View{}
				biases := make([]float64, rows)
				if r.IntN(2) == 0 {
					bias = r.filled(r.dense(rows), prim.Float32)
					biases = r.values(bias)
				}
				y := onGPU(r.filled(r.dense(inputs, rows), prim.Float32))
				weight.View = onGPU(weight.View)
				r.gpu.LinearBlocks(y, onGPU(x), weight, onGPU(bias))

				xs, weights := r.values(x), r.values(decoded)
				for i, got := range r.values(r.moved(y, r.gpu, kernels.CPU)) {
					want, size := biases[i%rows], 1.0
					for k := range length {
						term := xs[i/rows*length+k] * weights[i%rows*length+k]
						want, size = want+term, size+math.Abs(term)
					}
					if !(math.Abs(got-want) <= 1e-6*size) {
						t.Fatalf("%v, %d inputs of %d: output %d is %v, want %v",
							encoding, inputs, length, i, got, want)
					}
				}
			}
		}
	}
}
