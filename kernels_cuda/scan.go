//go:build cuda

package kernels_cuda

import (
	"strings"

	"github.com/strut/strut/internal/prim"
)

func (d *device) Scan(op prim.ScanOp, dst, src prim.View, dim int) {
	defer d.enter("Scan").leave()
	d.scan(typed("scan", strings.ToLower(op.String()), src.DType), prim.Sum, dst, src, dim)
}

func (d *device) ArgScan(op prim.ReduceOp, values, positions, src prim.View, dim int) {
	defer d.enter("ArgScan").leave()
	d.scan(typed("scan", "arg_scan", src.DType), op, positions, src, dim)
	d.gather(values, src, positions, dim)
}
