package prim

// A Formula is an elementwise function of a few tensors and numbers, composed of unary and binary
// ops. Package formula builds one.
type Formula struct {
	// Terms has each term after those that it reads. The last is the result, and is computed.
	Terms []Term
	// Slots is how many buffers the values of the terms need at one time.
	Slots int
	// Shortcut may name the whole formula.
	Shortcut Shortcut
}

// The limits of a formula.
const (
	MaxTerms          = 32
	MaxSlots          = 10
	MaxFormulaTensors = 3
)

// FormulaNumbers are the numbers that a formula gets at each call.
type FormulaNumbers [3]float64

// A TermKind says where a term's values come from.
type TermKind uint8

// The kinds of terms.
const (
	TensorTerm   TermKind = iota // the tensor numbered Index
	NumberTerm                   // the number numbered Index
	ConstantTerm                 // Value
	UnaryTerm                    // Unary of one argument
	BinaryTerm                   // Binary of two
	ChoiceTerm                   // of a, b, yes and no: yes where Binary holds of a and b
	BoundedTerm                  // of x and four numbers: clamp(x + shift, low, high)·scale
)

// A Term is one step of a Formula.
type Term struct {
	Kind   TermKind
	Unary  UnaryOp
	Binary BinaryOp
	Args   []int // earlier terms
	Index  int
	Value  float64
	// Slot is the buffer for the term's values, which may be that of an argument. It is NoSlot
	// for a number that is only ever a later argument of a BinaryTerm or a BoundedTerm.
	Slot int
}

// NoSlot is the Slot of a term that needs no buffer.
const NoSlot = -1

// IsScalar reports whether the term is the same for all elements.
func (t *Term) IsScalar() bool { return t.Kind == NumberTerm || t.Kind == ConstantTerm }

// Scalar returns the value of a term that IsScalar.
func (t *Term) Scalar(numbers *FormulaNumbers) float64 {
	if t.Kind == NumberTerm {
		return numbers[t.Index]
	}
	return t.Value
}

// A FormulaCall is a formula with its operands, which have the shape of the destination, any
// strides and any real dtypes. They are converted to In, Float32 or Float64, and so is the result
// from it.
type FormulaCall struct {
	*Formula
	In      DType
	Tensors [MaxFormulaTensors]View
	Numbers FormulaNumbers
}

// FormulaKernels keep the values between a formula's steps out of memory.
type FormulaKernels interface {
	Evaluate(dst View, call FormulaCall)
	// Fold is Reduce of the values of a formula of one or two tensors, which have the shape that
	// is folded. Without a Formula it folds the first tensor, and In may be Int64 too.
	Fold(op ReduceOp, dst View, call FormulaCall)
}
