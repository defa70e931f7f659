package prim

import "fmt"

// opFacts is a row of a table of ops. An op's place in its enum means nothing. Every back end
// must run it on each dtype that it takes, and tests name the kernels that are missing.
type opFacts struct {
	name   string // as in Go, and in the enums that are generated for CUDA
	takes  Kind
	result result
}

// A result says what dtype an op gives.
type result uint8

const (
	sameDType result = iota
	givesBool
	givesInt64
)

func (r result) of(operands DType) DType {
	switch r {
	case sameDType:
		return operands
	case givesBool:
		return Bool
	case givesInt64:
		return Int64
	}
	panic("strut: an op's result is of no known dtype")
}

// UnaryOp is an elementwise function of one operand.
type UnaryOp uint8

// The unary ops. Round takes halves to the even neighbour. All pass NaN on,
// except Sign, which gives 0 as PyTorch does.
const (
	Neg UnaryOp = iota
	Abs
	Sign
	ReLU
	Floor
	Ceil
	Round
	Exp
	Expm1
	Log
	Log1p
	Log2
	Sqrt
	Rsqrt
	Reciprocal
	Sin
	Cos
	Tanh
	Sigmoid
	Erf
	GELU
	GELUTanh
	SiLU
	Trunc
	Exp2
	Log10
	Tan
	Asin
	Acos
	Atan
	Sinh
	Cosh
	Asinh
	Acosh
	Atanh
	Erfc
	Erfinv
	Lgamma
	BitwiseNot
	UnaryOpCount
)

var unaryOps = [UnaryOpCount]opFacts{
	Neg:        {"Neg", Reals, sameDType},
	Abs:        {"Abs", Reals, sameDType},
	Sign:       {"Sign", Reals, sameDType},
	ReLU:       {"ReLU", Reals, sameDType},
	Floor:      {"Floor", Floats, sameDType},
	Ceil:       {"Ceil", Floats, sameDType},
	Round:      {"Round", Floats, sameDType},
	Exp:        {"Exp", Floats, sameDType},
	Expm1:      {"Expm1", Floats, sameDType},
	Log:        {"Log", Floats, sameDType},
	Log1p:      {"Log1p", Floats, sameDType},
	Log2:       {"Log2", Floats, sameDType},
	Sqrt:       {"Sqrt", Floats, sameDType},
	Rsqrt:      {"Rsqrt", Floats, sameDType},
	Reciprocal: {"Reciprocal", Floats, sameDType},
	Sin:        {"Sin", Floats, sameDType},
	Cos:        {"Cos", Floats, sameDType},
	Tanh:       {"Tanh", Floats, sameDType},
	Sigmoid:    {"Sigmoid", Floats, sameDType},
	Erf:        {"Erf", Floats, sameDType},
	GELU:       {"GELU", Floats, sameDType},
	GELUTanh:   {"GELUTanh", Floats, sameDType},
	SiLU:       {"SiLU", Floats, sameDType},
	Trunc:      {"Trunc", Floats, sameDType},
	Exp2:       {"Exp2", Floats, sameDType},
	Log10:      {"Log10", Floats, sameDType},
	Tan:        {"Tan", Floats, sameDType},
	Asin:       {"Asin", Floats, sameDType},
	Acos:       {"Acos", Floats, sameDType},
	Atan:       {"Atan", Floats, sameDType},
	Sinh:       {"Sinh", Floats, sameDType},
	Cosh:       {"Cosh", Floats, sameDType},
	Asinh:      {"Asinh", Floats, sameDType},
	Acosh:      {"Acosh", Floats, sameDType},
	Atanh:      {"Atanh", Floats, sameDType},
	Erfc:       {"Erfc", Floats, sameDType},
	Erfinv:     {"Erfinv", Floats, sameDType},
	Lgamma:     {"Lgamma", Floats, sameDType},
	BitwiseNot: {"BitwiseNot", Integers, sameDType},
}

func (op UnaryOp) String() string { return unaryOps[op].name }

// Takes reports whether kernels run op on dtype.
func (op UnaryOp) Takes(dtype DType) bool { return dtype.Is(unaryOps[op].takes) }

// Result returns the dtype that op gives for an operand of dtype.
func (op UnaryOp) Result(dtype DType) DType { return unaryOps[op].result.of(dtype) }

// BinaryOp is an elementwise function of two operands a and b of one dtype.
type BinaryOp uint8

// The binary ops.
const (
	Add BinaryOp = iota
	Sub
	Mul
	Maximum   // NaN wins
	Minimum   // NaN wins
	Remainder // has the sign of b; an integer b of 0 gives 0
	Pow       // a negative integer exponent gives 0, unless a is 1 or -1
	Eq
	Ne
	Lt
	Le
	Div
	Atan2
	Fmod        // has the sign of a; an integer b of 0 gives 0
	FloorDivide // an integer b of 0 gives 0
	CopySign
	Hypot
	Polygamma // the derivative of order b of the digamma function at a
	BitwiseAnd
	BitwiseOr
	BitwiseXor
	ShiftLeft  // a negative b counts as a very large one
	ShiftRight // likewise
	// Gradients of activations: a is the gradient of the output.
	TanhGrad     // a·(1-b²), where b is the output
	SigmoidGrad  // a·b·(1-b), where b is the output
	ReLUGrad     // 0 where the output b ≤ 0, else a
	GELUGrad     // a·gelu′(b), where b is the input
	GELUTanhGrad // likewise
	SiLUGrad     // likewise
	BinaryOpCount
)

var binaryOps = [BinaryOpCount]opFacts{
	Add:          {"Add", Reals, sameDType},
	Sub:          {"Sub", Reals, sameDType},
	Mul:          {"Mul", Reals, sameDType},
	Maximum:      {"Maximum", Ordered, sameDType},
	Minimum:      {"Minimum", Ordered, sameDType},
	Remainder:    {"Remainder", Reals, sameDType},
	Pow:          {"Pow", Reals, sameDType},
	Eq:           {"Eq", Ordered, givesBool},
	Ne:           {"Ne", Ordered, givesBool},
	Lt:           {"Lt", Ordered, givesBool},
	Le:           {"Le", Ordered, givesBool},
	Div:          {"Div", Floats, sameDType},
	Atan2:        {"Atan2", Floats, sameDType},
	Fmod:         {"Fmod", Reals, sameDType},
	FloorDivide:  {"FloorDivide", Reals, sameDType},
	CopySign:     {"CopySign", Floats, sameDType},
	Hypot:        {"Hypot", Floats, sameDType},
	Polygamma:    {"Polygamma", Floats, sameDType},
	BitwiseAnd:   {"BitwiseAnd", Booleans | Integers, sameDType},
	BitwiseOr:    {"BitwiseOr", Booleans | Integers, sameDType},
	BitwiseXor:   {"BitwiseXor", Booleans | Integers, sameDType},
	ShiftLeft:    {"ShiftLeft", Integers, sameDType},
	ShiftRight:   {"ShiftRight", Integers, sameDType},
	TanhGrad:     {"TanhGrad", Floats, sameDType},
	SigmoidGrad:  {"SigmoidGrad", Floats, sameDType},
	ReLUGrad:     {"ReLUGrad", Floats, sameDType},
	GELUGrad:     {"GELUGrad", Floats, sameDType},
	GELUTanhGrad: {"GELUTanhGrad", Floats, sameDType},
	SiLUGrad:     {"SiLUGrad", Floats, sameDType},
}

func (op BinaryOp) String() string { return binaryOps[op].name }

// Takes reports whether kernels run op on dtype.
func (op BinaryOp) Takes(dtype DType) bool { return dtype.Is(binaryOps[op].takes) }

// Result returns the dtype that op gives for operands of dtype.
func (op BinaryOp) Result(dtype DType) DType { return binaryOps[op].result.of(dtype) }

// Compares reports whether op gives Bool.
func (op BinaryOp) Compares() bool { return binaryOps[op].result == givesBool }

// ReduceOp folds many elements into one.
type ReduceOp uint8

// The reductions. Max and Min pass NaN on and never see an empty range.
const (
	Sum ReduceOp = iota
	SumSquares
	Prod
	Max
	Min
	ReduceOpCount
)

// A reduction gives the dtype of its operand.
var reduceOps = [ReduceOpCount]struct {
	name     string
	takes    Kind
	combiner BinaryOp
	partials ReduceOp
}{
	Sum:        {"Sum", Reals, Add, Sum},
	SumSquares: {"SumSquares", Floats, Add, Sum},
	Prod:       {"Prod", Reals, Mul, Prod},
	Max:        {"Max", Ordered, Maximum, Max},
	Min:        {"Min", Ordered, Minimum, Min},
}

func (op ReduceOp) String() string { return reduceOps[op].name }

// Takes reports whether kernels run op on dtype.
func (op ReduceOp) Takes(dtype DType) bool { return dtype.Is(reduceOps[op].takes) }

// Combiner returns the op that joins two partial results.
func (op ReduceOp) Combiner() BinaryOp { return reduceOps[op].combiner }

// OfPartials returns the reduction that joins many partial results.
func (op ReduceOp) OfPartials() ReduceOp { return reduceOps[op].partials }

// OfNothing returns the result for an empty range.
func (op ReduceOp) OfNothing() Scalar {
	switch op.Combiner() {
	case Add:
		return Number(0)
	case Mul:
		return Number(1)
	}
	panic(fmt.Sprintf("strut: %v of an empty range has no result", op))
}

// WriteMode says what a kernel does with the values already in its destination.
type WriteMode uint8

// The write modes.
const (
	Overwrite WriteMode = iota
	Accumulate
)

// Order is the direction of a sort.
type Order uint8

// The orders.
const (
	Ascending Order = iota
	Descending
)
