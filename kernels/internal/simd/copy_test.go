package simd

import (
	"bytes"
	"testing"
)

func TestCopyRowsAtEveryWidth(t *testing.T) {
	const rows, fence, sentinel = 3, 70, 255
	src := make([]byte, 2000)
	for i := range src {
		src[i] = byte(i % 251)
	}
	onEachPath(t, func(t *testing.T) {
		for width := range 600 {
			dstStride, srcStride := width+5, width%3*width/2
			got := bytes.Repeat([]byte{sentinel}, rows*dstStride+2*fence)
			want := bytes.Clone(got)
			copyRowsGo(&want[fence], &src[0], dstStride, srcStride, rows, width)
			if CopyRows(got[fence:], src, dstStride, srcStride, rows, width); !bytes.Equal(got, want) {
				t.Fatalf("rows of %d bytes became %v, want %v", width, got, want)
			}
		}
	})
}
