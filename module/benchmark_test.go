package module_test

import (
	"testing"

	"github.com/strut/strut/module"
)

// An optimizer lists the parameters on every step. This model has 300.
func BenchmarkParameters(b *testing.B) {
	type block struct {
		module.Base
		Attention, Norm *scale
		Layers          []layer `nn:",inline"`
	}
	var blocks []*block
	for range 75 {
		blocks = append(blocks, &block{
			Attention: newScale(), Norm: newScale(), Layers: []layer{newScale(), newScale()},
		})
	}
	m := hold(blocks)
	b.ReportAllocs()
	for b.Loop() {
		for key := range module.Parameters(m) {
			_ = key
		}
	}
}
