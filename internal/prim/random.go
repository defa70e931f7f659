package prim

// A Draw describes random values so exactly that every back end gives the same.
//
// The source is Philox4x32-10. Its key is the two halves of Key, low word
// first; its counter is the two halves of a block number, then two zeros. Word
// j of a draw is word j%4 of block Block+j/4.
//
// Element i reads u(i) = (word i >> 8)·2⁻²⁴, in [0, 1). Uniform and Normal in
// Float64, and Bits, read the wide word w(i) = word 2i | word 2i+1 << 32
// instead, with u(i) = (w(i) >> 11)·2⁻⁵³.
type Draw struct {
	Distribution Distribution
	Key, Block   uint64
	A, B         float64
}

// Distribution says how a Draw turns words into elements.
type Distribution uint8

// The distributions.
const (
	// Uniform gives A + (B-A)·u(i).
	Uniform Distribution = iota
	// Normal gives A + B·r·cos θ at an even i and A + B·r·sin θ at i+1, where
	// r = √(-2·ln(1-u(i))) and θ = 2π·u(i+1).
	Normal
	// Bernoulli gives B where u(i) < float32(A), else 0.
	Bernoulli
	// Bits gives w(i) >> 1.
	Bits
	DistributionCount
)

var distributions = [DistributionCount]opFacts{
	Uniform:   {"Uniform", Floats, sameDType},
	Normal:    {"Normal", Floats, sameDType},
	Bernoulli: {"Bernoulli", Floats, sameDType},
	Bits:      {"Bits", Signed, givesInt64},
}

func (d Distribution) String() string { return distributions[d].name }

// Fills reports whether kernels draw from d in dtype.
func (d Distribution) Fills(dtype DType) bool {
	return dtype.Is(distributions[d].takes) && distributions[d].result.of(dtype) == dtype
}

// BlocksFor returns how many blocks to set aside for a draw of n elements.
func BlocksFor(n int) uint64 { return uint64(n)/2 + 1 }
