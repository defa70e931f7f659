//go:build cuda

package kernels_cuda

import (
	"testing"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels"
)

func TestDecode(t *testing.T) {
	r := newTrial(t)
	for encoding := range prim.EncodingCount {
		if encoding == prim.Dense || encoding == prim.F16 || encoding == prim.BF16 {
			continue
		}
		const rows = 7
		cols := 3 * encoding.Block()
		r.compare(encoding, func(b kernels.Backend, v []prim.View) {
			b.(prim.BlockDecoder).Decode(v[0], prim.Blocks{View: v[1], Encoding: encoding})
		},
			r.filled(r.dense(rows, cols), prim.Float32),
			r.filled(r.dense(rows, encoding.RowBytes(cols)), prim.Uint8))
	}
}
