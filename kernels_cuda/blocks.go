//go:build cuda

package kernels_cuda

import "github.com/strut/strut/internal/prim"

var _ prim.BlockDecoder = (*device)(nil)

func (d *device) Decode(dst prim.View, src prim.Blocks) {
	defer d.enter("Decode").leave()
	block := src.Encoding.Block()
	if src.Encoding == prim.Int8Rows {
		block = dst.Shape[1]
	}
	launch(d, kernel{"blocks", "decode_", src.Encoding.String()}, threadEach(dst.Numel), &struct {
		values, blocks                 uint64
		count, blockValues, blockBytes int
	}{d.address(dst), d.address(src.View), dst.Numel, block, src.Encoding.RowBytes(block)})
}
