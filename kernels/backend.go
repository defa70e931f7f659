package kernels

import "github.com/strut/strut/internal/prim"

// A Backend is one device: its memory and the primitives that every op is
// composed of. It is sealed, and its methods are for Strut's own packages.
//
// Callers have checked shapes and dtypes, so kernels do not. Unless a method
// says otherwise, any operand may be strided, broadcast by strides of zero,
// empty or of rank zero. A destination never overlaps itself, and it overlaps a
// source only in elementwise kernels, element for element. Float16 and BFloat16
// are computed in float32 and rounded once. Complex numbers go only to Fill, Copy,
// Where, Gather and Scatter.
//
// Any goroutine may call in. Work may be asynchronous but runs in the order of
// the calls; only Download and Synchronize wait for it. A device that fails or
// runs out of memory panics with a *prim.Error.
type Backend interface {
	prim.Sealed
	memory
	elementwise
	reducer
	indexer

	// String names the device: "cpu" or "cuda:1".
	String() string
	// Synchronize waits for all work and reports, once, a failure in it.
	Synchronize() error
	// Fuses reports whether a family of fused kernels, if this back end implements
	// it, takes dtype. Otherwise ops widen 16-bit operands, or compose primitives.
	Fuses(family prim.Family, dtype prim.DType) bool

	// MatMul computes a·b + bias for a [batch, m, k] and b [batch, k, n] into
	// dst [batch, m, n], whose matrices are row-major or column-major with any
	// leading stride. The bias [n] is optional. All have one floating-point dtype,
	// but the CPU also takes any mixture of Float32 and the 16-bit dtypes.
	MatMul(dst, a, b, bias prim.View, mode prim.WriteMode)
}

type memory interface {
	// Alloc returns a block with undefined contents. One that is never freed is
	// reclaimed after it becomes unreachable.
	Alloc(bytes int) *prim.Memory
	// Free makes a block available again, once the work queued on it is done.
	Free(block *prim.Memory)
	// Upload fills the contiguous dst from src, which the caller may reuse at once.
	Upload(dst prim.View, src []byte)
	// Download waits for the contiguous src and copies it to dst.
	Download(dst []byte, src prim.View) error
}

// The operands of an elementwise kernel all have the shape of dst.
type elementwise interface {
	Fill(dst prim.View, value prim.Scalar)
	// Iota fills the contiguous Int64 dst with 0, 1, 2 and so on.
	Iota(dst prim.View)
	// Random fills the contiguous dst.
	Random(dst prim.View, draw prim.Draw)
	// Copy converts between any dtypes: to the nearest float, ties to even;
	// toward zero to an integer; to true unless zero. NaN and a float beyond Int32 or
	// Int64 give that dtype's least value. A narrower integer takes the low bits of the Int64.
	// A complex src needs a complex dst. Within one dtype, src may have negative strides.
	Copy(dst, src prim.View)
	Unary(op prim.UnaryOp, dst, x prim.View)
	Binary(op prim.BinaryOp, dst, a, b prim.View)
	// BinaryScalar is Binary with one number for b. Beside a 16-bit a, b keeps
	// the precision of float32.
	BinaryScalar(op prim.BinaryOp, dst, a prim.View, b prim.Scalar)
	// Where takes a where the Bool condition holds and b elsewhere.
	Where(dst, condition, a, b prim.View)
	// Within reports whether all integers of x lie from low to high, as they must for an op not to
	// overflow. An asynchronous device says yes, and fails the next Download or Synchronize if not.
	Within(x prim.View, low, high int64) bool
}

// The dst of a reducer is contiguous and has the rank of src.
type reducer interface {
	// Reduce folds the dimensions in which dst has size one and src does not.
	// Both have one dtype. Sums are blocked, so rounding error does not grow with
	// their length, in an order that depends on the layouts alone.
	Reduce(op prim.ReduceOp, dst, src prim.View)
	// ArgReduce writes to the Int64 dst where along dim the first Max or Min
	// lies. NaN wins.
	ArgReduce(op prim.ReduceOp, dst, src prim.View, dim int)
	// Scan writes running results along dim. Both have one dtype, which op takes, and a rank of
	// one or more.
	Scan(op prim.ScanOp, dst, src prim.View, dim int)
	// ArgScan writes the Max or Min so far along dim, and where it last occurred to the Int64
	// positions, which are contiguous too. NaN wins. The rank is one or more.
	ArgScan(op prim.ReduceOp, values, positions, src prim.View, dim int)
	// ArgSort writes to the Int64 dst the positions that sort src along dim, stably: as many as
	// dst has room for, after the first skip. NaN is the largest value.
	ArgSort(dst, src prim.View, dim int, order prim.Order, skip int)
	// SearchSorted writes to the Int64 dst where each of values belongs in its line of sorted,
	// which ascends as by ArgSort. The lines are the last dimension, and only there may the shape
	// of sorted differ from that of the others.
	SearchSorted(dst, sorted, values prim.View, side prim.Side)
}

// An index is Int64. It is often a vector broadcast over whole rows, as for an
// embedding, and kernels are fast for that. An index outside its dimension is
// never followed: it is the returned error, before dst changes, or on an
// asynchronous device the error of the next Download or Synchronize.
type indexer interface {
	// Gather sets dst[i][j] = src[index[i][j]][j] for dim 0, and so on. dst and
	// index have one shape, from which src differs only at dim.
	Gather(dst, src, index prim.View, dim int) error
	// Scatter writes or adds src[i][j] to dst[index[i][j]][j] for dim 0, and so
	// on. src and index have one shape, from which dst differs only at dim.
	// Repeated indices are taken in order. Bool is never accumulated.
	Scatter(dst, src, index prim.View, dim int, mode prim.WriteMode) error
	// ScatterReduce is Scatter that joins by Sum, Prod, Max or Min. It takes no Bool.
	ScatterReduce(op prim.ReduceOp, dst, src, index prim.View, dim int) error
	// Ravel sets the contiguous dst to major·size + index, all Int64 and of one shape. Here an
	// index may count from the end of its dimension, which has the given size.
	Ravel(dst, major, index prim.View, size int) error
}

// A TF32Backend can round the operands of Float32 products to 10 bits of mantissa, for speed.
type TF32Backend interface {
	// WithTF32 returns a twin whose products and convolutions may do so. It shares the memory
	// and the order of work, and is for calling kernels only: no tensor is on it.
	WithTF32() Backend
}
