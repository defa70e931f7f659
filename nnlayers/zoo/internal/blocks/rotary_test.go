package blocks

import (
	"math"
	"testing"

	"github.com/strut/strut/tensor"
)

func TestAnglesAreRoundedAsInTransformers(t *testing.T) {
	const position, rounded = 8001, 800.10003662109375 // 8001 × 0.1 in float32
	got := Rotary(4, 100).Forward(tensor.FromSlice([]float64{0, 1, 0, 0}, 1, 4), position)
	if cos := got.At(0, 1).Item(); math.Abs(cos-math.Cos(rounded)) > 1e-6 {
		t.Errorf("the cosine is %v, want %v", cos, math.Cos(rounded))
	}
}
