package prim

// ScanOp is a result that runs along a dimension.
type ScanOp uint8

// The scans.
const (
	CumSum ScanOp = iota
	CumProd
	LogCumSumExp
	ScanOpCount
)

var scanOps = [ScanOpCount]struct {
	name     string
	integers bool // whether it takes Int64 beside the floats
}{
	CumSum:       {"CumSum", true},
	CumProd:      {"CumProd", true},
	LogCumSumExp: {"LogCumSumExp", false},
}

func (op ScanOp) String() string { return scanOps[op].name }

// Takes reports whether the kernels of op take dtype.
func (op ScanOp) Takes(dtype DType) bool {
	return dtype.IsFloat() || dtype == Int64 && scanOps[op].integers
}

// Side says where a search puts a value among those that equal it.
type Side uint8

// The sides.
const (
	Before Side = iota
	After
)
