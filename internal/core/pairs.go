package core

import "github.com/strut/strut/internal/formula"

// MapPairs and SumPairs are Map and Sum of package op. Package tensor sets them, so that it need
// not export them to users.
var MapPairs, SumPairs func(p formula.Pair, a, b *Tensor) *Tensor
