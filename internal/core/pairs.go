package core

import "github.com/strut/strut/internal/formula"

// These are Map and Sum of package op. Package tensor sets them, so that it need not export them
// to users.
var (
	MapPairs func(p formula.Pair, a, b *Tensor) *Tensor
	SumPairs func(p formula.Pair, a, b *Tensor) *Tensor
)
