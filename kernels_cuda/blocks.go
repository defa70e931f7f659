//go:build cuda

package kernels_cuda

import "github.com/strut/strut/internal/prim"

var (
	_ prim.BlockDecoder    = (*device)(nil)
	_ prim.BlockMultiplier = (*device)(nil)
)

const (
	decodedRun      = 2 * width // Run of blocks.cu
	mostBlockInputs = 8         // MostInputs of blocks.cu
)

func (d *device) Decode(dst prim.View, src prim.Blocks) {
	defer d.enter("Decode").leave()
	args := struct {
		space
		values   operand
		rows     uint64
		rowBytes int
	}{rows: d.address(src.View), rowBytes: src.Shape[1]}
	args.space = d.along(1, binding{&args.values, dst})
	launch(d, kernel{"blocks", "decode_", src.Encoding.String()},
		threadEach(args.lines*ceilDiv(args.length, decodedRun)), &args)
}

// A product with few inputs is bound by reading the weight. With more, it pays to decode that
// for cuBLAS.
func (d *device) MultipliesBlocks(_ prim.Encoding, rows int) bool {
	return rows > 0 && rows <= mostBlockInputs
}

func (d *device) LinearBlocks(dst, x prim.View, weight prim.Blocks, bias prim.View) {
	defer d.enter("LinearBlocks").leave()
	count, length := weight.Shape[0], x.Shape[len(x.Shape)-1]
	args := struct {
		y, x, bias, rows                        uint64
		inputs, count, length, rowBytes, packed int
	}{
		y: d.address(dst), x: d.address(x), rows: d.address(weight.View),
		inputs: rowCount(x), count: count, length: length, rowBytes: weight.Shape[1],
		packed: flag(x.Offset%width == 0 && length%decodedRun == 0),
	}
	if bias.Present() {
		args.bias = d.address(bias)
	}
	// Small blocks spread a narrow layer over more multiprocessors.
	const rowsInBlock = 4
	launch(d, kernel{"blocks", "multiply_", weight.Encoding.String()},
		grid{ceilDiv(count, rowsInBlock), rowsInBlock * warp}, &args)
}
