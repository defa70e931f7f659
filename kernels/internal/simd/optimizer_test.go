package simd

import (
	"math"
	"testing"
)

// checkSteps compares three steps of an optimizer, at many lengths, with a float64
// rule for one element.
func checkSteps(t *testing.T, run func(p, g, first, second []float32, step int), rule func(state *[3]float64, g float64, step int)) {
	t.Helper()
	for _, n := range []int{0, 1, 7, 8, 31, 53} {
		p, first, second := fenced(t, normals(1, n, 1)), fenced(t, make([]float32, n)), fenced(t, make([]float32, n))
		want := make([][3]float64, n)
		for i := range want {
			want[i][0] = float64(p[i])
		}
		for step := 1; step <= 3; step++ {
			g := fenced(t, normals(uint64(10+step), n, 1))
			run(p, g, first, second, step)
			for i := range want {
				rule(&want[i], float64(g[i]), step)
				for j, got := range []float32{p[i], first[i], second[i]} {
					if !(tolerance{absolute: 1e-6}).allows(got, float32(want[i][j])) {
						t.Fatalf("step %d, element %d of %d: operand %d = %g, want %g",
							step, i, n, j, got, want[i][j])
					}
				}
			}
		}
	}
}

func TestSGD(t *testing.T) {
	onEachPath(t, func(t *testing.T) {
		for _, o := range []SGD{
			{Rate: 0.1}, {Rate: 0.1, WeightDecay: 0.2},
			{Rate: 0.1, Momentum: 0.9, Dampening: 0.3, WeightDecay: 0.2}, {Rate: 0.1, Momentum: 0.9, Nesterov: true},
		} {
			run := func(p, g, velocity, _ []float32, _ int) { o.Step(p, g, velocity) }
			checkSteps(t, run, func(s *[3]float64, g float64, _ int) {
				g += o.WeightDecay * s[0]
				if o.Momentum != 0 {
					s[1] = o.Momentum*s[1] + (1-o.Dampening)*g
					if o.Nesterov {
						g += o.Momentum * s[1]
					} else {
						g = s[1]
					}
				}
				s[0] -= o.Rate * g
			})
		}
	})
}

func TestAdam(t *testing.T) {
	onEachPath(t, func(t *testing.T) {
		for _, decoupled := range []bool{false, true} {
			o := Adam{
				Rate: 0.1, Beta1: 0.9, Beta2: 0.99, Epsilon: 1e-2,
				WeightDecay: 0.2, Decoupled: decoupled,
			}
			checkSteps(t, o.Step, func(s *[3]float64, g float64, step int) {
				if decoupled {
					s[0] -= o.Rate * o.WeightDecay * s[0]
				} else {
					g += o.WeightDecay * s[0]
				}
				s[1], s[2] = o.Beta1*s[1]+(1-o.Beta1)*g, o.Beta2*s[2]+(1-o.Beta2)*g*g
				mean, square := s[1]/(1-math.Pow(o.Beta1, float64(step))), s[2]/(1-math.Pow(o.Beta2, float64(step)))
				s[0] -= o.Rate * mean / (math.Sqrt(square) + o.Epsilon)
			})
		}
	})
}

func TestInfiniteParameterSurvivesWithoutDecay(t *testing.T) {
	onEachPath(t, func(t *testing.T) {
		p, g := []float32{-inf}, []float32{0}
		SGD{Rate: 1}.Step(p, g, nil)
		SGD{Rate: 1, Momentum: 0.9}.Step(p, g, []float32{0})
		Adam{Rate: 1, Beta1: 0.9, Beta2: 0.99, Epsilon: 1e-8}.Step(p, g, []float32{0}, []float32{0}, 1)
		if p[0] != -inf {
			t.Errorf("-Inf became %g", p[0])
		}
	})
}
