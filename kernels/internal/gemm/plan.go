package gemm

import "github.com/strut/strut/kernels/internal/simd"

// Sizes, in elements. Depths and blocks of float64 have half as many.
const (
	layerDepth = 512      // terms summed in registers
	blockSize  = 48 << 10 // of B, kept in the second-level cache

	// One block spans a narrow B, and is deeper, so that the rows of a weight standing as A
	// are mostly read whole.
	narrowCols  = 128
	narrowDepth = 1200

	// With few rows in A, one task takes them all, and packs each block of B while
	// it fetches the next.
	fewRows     = 160
	streamSize  = 32 << 10
	briefRows   = 24  // so few that fetching sets the pace,
	streamDepth = 128 // and a block is best cut from fewer, longer rows

	slabSize  = 512 << 10 // of B, packed for all cores to share
	slabDepth = 2048

	tallestTask  = 96
	widestTask   = 2048
	leastWork    = 256 << 10 // multiply-adds in a task
	tasksPerCore = 8
)

// blocking is how a product is cut up for the registers and caches. It depends on nothing but
// the operands' layout.
type blocking struct {
	tileRows, panelCols int
	depth, cols         int // of a block of B
	streaming           bool
}

func (j *job) chooseBlocking() blocking {
	m, k, n := j.a.Rows, j.a.Cols, j.out.c.Cols
	b := blocking{tileRows: TileRows, panelCols: j.panelCols(), streaming: m <= fewRows && n >= m}
	size := j.scaled(blockSize)
	if b.streaming {
		size = j.scaled(streamSize)
	}
	switch {
	case j.packed != nil:
		b.depth = j.packed.depth
	case b.streaming && j.b.ColStride == 1 && m <= briefRows:
		b.depth = evenly(k, streamDepth, 4)
	case j.a.denseRows() && n <= narrowCols:
		size = j.scaled(2 * blockSize)
		b.depth = evenly(k, min(size/n, narrowDepth), 4)
	default:
		b.depth = evenly(k, j.scaled(layerDepth), 4)
	}
	if simd.Path() == simd.AVX2 && j.packed == nil && ceilDiv(n, j.lanes()) == 3 {
		// A second panel of one vector would leave the multipliers waiting.
		b.tileRows, b.panelCols = 4, 3*j.lanes()
	}
	b.cols = evenly(n, roundUp(min(size/b.depth, 512), b.panelCols), b.panelCols)
	return b
}

func (j *job) multiplyBlocks() {
	j.blocking = j.chooseBlocking()
	if j.packed != nil || j.blocking.streaming {
		j.shareOut()
	} else {
		j.multiplySlabs()
	}
}

// multiplySlabs is for when many tasks will read each block of B. It is packed for all of them
// first, a slab at a time.
func (j *job) multiplySlabs() {
	a, b, out := j.a, j.b, j.out
	m, k, n, size := a.Rows, a.Cols, b.Cols, j.scaled(slabSize)
	depth := evenly(k, slabDepth, j.blocking.depth)
	cols := evenly(n, max(size/depth, j.blocking.cols), j.blocking.cols)
	if !a.denseRows() { // A is copied once for each slab across
		cols = evenly(n, widestTask, j.blocking.cols)
		depth = evenly(k, max(size/cols, j.blocking.depth), j.blocking.depth)
	}
	slab, scratch := borrow(j.sums(), 1, j.packedSize(min(depth, k), min(cols, n)))
	defer scratch.Return()
	var unrounded Operand // the sums between slabs, if C is too narrow for them
	if depth < k && out.c.DType != j.sums() {
		unrounded, scratch = borrow(j.sums(), m, min(cols, n))
		defer scratch.Return()
	}
	for col := 0; col < n; col += cols {
		last := out
		last.narrow(0, col, m, cols)
		partial := last.c
		if unrounded.present() {
			partial = unrounded.Block(0, 0, m, last.c.Cols)
		}
		j.out = output{earlier: last.earlier, bias: last.bias, c: partial}
		for first := 0; first < k; first += depth {
			if first+depth >= k {
				j.out.residual, j.out.activation, j.out.c = last.residual, last.activation, last.c
			}
			j.a, j.b = a.Block(0, first, m, depth), b.Block(first, col, depth, cols)
			j.slab = Packed{
				arithmetic: j.arithmetic, data: slab.Data, rows: j.b.Rows, cols: j.b.Cols,
				depth: j.blocking.depth, width: j.blocking.panelCols,
			}
			j.packSlab()
			j.packed = &j.slab
			j.shareOut()
			j.out.earlier, j.out.bias = partial, Operand{}
		}
	}
}

// shareOut cuts C into tasks and runs them. The cuts may follow the number of cores, since
// no sum crosses one.
func (j *job) shareOut() {
	b, m, n := j.blocking, j.out.c.Rows, j.out.c.Cols
	wanted := j.tasksFor(m*n*j.a.Cols, leastWork, tasksPerCore)
	cores := min(wanted, j.procs)
	if b.streaming {
		// Nothing fetches a task's first block ahead, so tasks are narrower than a block only
		// to reach every core.
		across := max(min(wanted, n/b.cols), min(wanted, 2*cores), ceilDiv(n, widestTask))
		j.taskCols = roundUp(ceilDiv(n, roundUp(across, cores)), b.panelCols)
		if j.packed != nil && b.cols < j.taskCols && j.taskCols < n {
			j.taskCols -= j.taskCols % b.cols // a narrow block would end before the next is fetched
		}
		down := ceilDiv(cores, ceilDiv(n, j.taskCols))
		j.taskRows = roundUp(ceilDiv(m, down), 4*b.tileRows)
	} else {
		j.taskCols = b.cols
		if !j.a.denseRows() {
			j.taskCols = evenly(n, widestTask, b.cols) // a copy of A should serve many columns
		}
		down := max(ceilDiv(m, tallestTask), ceilDiv(wanted, ceilDiv(n, j.taskCols)))
		j.taskRows = roundUp(ceilDiv(m, roundUp(down, cores)), 2*b.tileRows)
		if across := ceilDiv(cores, ceilDiv(m, j.taskRows)); across > ceilDiv(n, j.taskCols) {
			j.taskCols = roundUp(ceilDiv(n, across), b.panelCols)
		}
	}
	j.forEach(ceilDiv(m, j.taskRows)*ceilDiv(n, j.taskCols), (*job).multiplyTask)
}
