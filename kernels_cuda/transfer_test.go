//go:build cuda

package kernels_cuda

import (
	"bytes"
	"testing"

	"github.com/strut/strut/internal/prim"
)

// More is uploaded than all the stages hold, from one buffer, before anything is read.
func TestUploadsOutliveTheirSource(t *testing.T) {
	r := newTrial(t)
	const size = 2*stageBytes + 12345
	pattern := func(n int) []byte {
		return bytes.Repeat([]byte{byte(n), 1, 2, 3, 4, 5, 6}, size/7+1)[:size]
	}
	views, source := make([]prim.View, maxStages/2), make([]byte, size)
	for n := range views {
		views[n] = prim.View{
			Layout: prim.RowMajor(size), Memory: r.gpu.Alloc(size), DType: prim.Uint8,
		}
	}
	for n, v := range views {
		copy(source, pattern(n))
		r.gpu.Upload(v, source)
	}
	for n, v := range views {
		if !bytes.Equal(r.bytes(r.gpu, v), pattern(n)) {
			t.Fatalf("upload %d was changed on its way", n)
		}
	}
	r.succeed(r.gpu.ReleaseCache())
}
