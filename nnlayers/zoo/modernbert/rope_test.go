package modernbert

import (
	"math"
	"testing"

	"github.com/strut/strut/tensor"
)

func TestAnglesAreRoundedAsInTransformers(t *testing.T) {
	const position, rounded = 8001, 800.10003662109375 // 8001 × 0.1 in float32
	frequencies := Rope{Base: 100}.frequencies(4, 0)
	got := newRotation(frequencies, tensor.Zeros(1, position+1, 1)).cos.Select(0, position)
	if cos := got.Select(0, 1).Item(); math.Abs(cos-math.Cos(rounded)) > 1e-6 {
		t.Errorf("the cosine is %v, want %v", cos, math.Cos(rounded))
	}
}
