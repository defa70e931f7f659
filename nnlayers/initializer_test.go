package nnlayers_test

import (
	"math"
	"testing"

	nn "github.com/strut/strut/nnlayers"
	"github.com/strut/strut/tensor"
)

func TestInitializersHaveTheirDeviationsAndBounds(t *testing.T) {
	const fanIn, fanOut, root3 = 30 * 4.0, 80 * 4.0, 1.7321
	unbounded, xavier := math.Inf(1), 2*math.Sqrt(2/(fanIn+fanOut))
	for name, c := range map[string]struct {
		init       nn.Initializer
		std, bound float64
	}{
		"Uniform":         {nn.Uniform(-3, 3), root3, 3},
		"Normal":          {nn.Normal(0, 0.5), 0.5, unbounded},
		"TruncatedNormal": {nn.TruncatedNormal(0, 2, -2, 2), 2 * 0.5396, 2},
		"KaimingNormal": {nn.KaimingNormal(nn.ReLUGain, nn.FanOut), math.Sqrt(2 / fanOut),
			unbounded},
		"KaimingUniform": {nn.KaimingUniform(nn.ReLUGain, nn.FanIn), math.Sqrt(2 / fanIn),
			root3 * math.Sqrt(2/fanIn)},
		"XavierNormal":  {nn.XavierNormal(2), xavier, unbounded},
		"XavierUniform": {nn.XavierUniform(2), xavier, root3 * xavier},
	} {
		values := c.init(tensor.Factory{Generator: tensor.NewGenerator(1)}, 80, 30, 2, 2)
		std, largest := math.Sqrt(values.Square().Mean().Item()), values.Abs().Amax().Item()
		if math.Abs(std/c.std-1) > 0.03 || math.Abs(values.Mean().Item()) > 0.05*std || largest > c.bound || c.bound == unbounded && largest < 3*std {
			t.Errorf("%s: deviation %v, want %v; largest %v, bound %v", name, std, c.std, largest,
				c.bound)
		}
	}
}

func TestOrthogonal(t *testing.T) {
	f := tensor.Factory{Generator: tensor.NewGenerator(1)}
	wide, tall := nn.Orthogonal(2)(f, 3, 4, 2).Flatten(1, 2), nn.Orthogonal(1)(f, 70, 66)
	wantClose(t, "rows", wide.MatMul(wide.T()), tensor.Eye(3).MulScalar(4))
	wantClose(t, "columns", tall.T().MatMul(tall), tensor.Eye(66))
	if mean := tall.Diagonal(0, 0, 1).Sign().Mean().Item(); math.Abs(mean) > 0.4 {
		t.Errorf("the signs on the diagonal average %v", mean)
	}
}
