package tensor_test

import (
	"math"
	"slices"
	"sync"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/tensor"
)

func TestDistributions(t *testing.T) {
	const n = 10000
	normal := distuv.Normal{Mu: 1, Sigma: 2}
	truncated := func(low, high float64) func(float64) float64 {
		above := func(x float64) float64 { return math.Erfc((x - 1) / 2 / math.Sqrt2) }
		return func(x float64) float64 { return (above(low) - above(x)) / (above(low) - above(high)) }
	}
	for _, dtype := range []tensor.DType{tensor.Float32, tensor.Float64} {
		f := tensor.Factory{DType: dtype, Generator: tensor.NewGenerator(1)}
		for i, c := range []struct {
			sample *tensor.Tensor
			cdf    func(float64) float64
		}{
			{f.Rand(n), distuv.UnitUniform.CDF},
			{f.Randn(n), distuv.UnitNormal.CDF},
			{f.Uniform(-3, 5, n), distuv.Uniform{Min: -3, Max: 5}.CDF},
			{f.Normal(1, 2, n), normal.CDF},
			{f.Exponential(3, n), distuv.Exponential{Rate: 3}.CDF},
			{f.TruncatedNormal(1, 2, -2, 2, n), truncated(-2, 2)},
			{f.TruncatedNormal(1, 2, 30, math.Inf(1), n), truncated(30, math.Inf(1))},
			{f.TruncatedNormal(1, 2, math.Inf(-1), math.Inf(1), n), normal.CDF},
		} {
			// Kolmogorov and Smirnov's test, at the level 0.001.
			gap := 0.0
			for rank, x := range slices.Sorted(slices.Values(tensor.ToSlice[float64](c.sample))) {
				gap = max(gap, math.Abs(c.cdf(x)-(float64(rank)+0.5)/n))
			}
			if !(gap < 1.95/math.Sqrt(n)) || c.sample.DType() != dtype {
				t.Errorf("distribution %d in %v is off by %v", i, dtype, gap)
			}
		}
	}
}

func TestSixteenBitValuesStayBelowOne(t *testing.T) {
	for _, dtype := range []tensor.DType{tensor.Float16, tensor.BFloat16} {
		x := tensor.Factory{DType: dtype, Generator: tensor.NewGenerator(1)}.Rand(50000)
		if top, mean := x.Amax().Item(), x.Mean().Item(); top >= 1 || math.Abs(mean-0.5) > 0.01 {
			t.Errorf("Rand in %v has the maximum %v and the mean %v", dtype, top, mean)
		}
	}
}

// expectShares checks how often each integer occurs, to four standard deviations.
func expectShares(t *testing.T, what string, sample *tensor.Tensor, want ...float64) {
	t.Helper()
	n := float64(sample.Numel())
	for i, count := range tensor.ToSlice[float64](sample.To(tensor.Int64).Flatten(0, -1).OneHot(len(want)).Sum(0)) {
		if p := want[i]; math.Abs(count-n*p) > 4*math.Sqrt(n*p*(1-p)) {
			t.Errorf("%s gives %d with a share of %v, want %v", what, i, count/n, p)
		}
	}
}

func TestDiscreteDistributions(t *testing.T) {
	const n = 10000
	stream := tensor.NewGenerator(2)
	f := tensor.Factory{Generator: stream}
	expectShares(t, "RandInt", f.RandInt(4, n), 0.25, 0.25, 0.25, 0.25)
	expectShares(t, "Bernoulli", f.Bernoulli(0.3, n), 0.7, 0.3)
	expectShares(t, "Bernoulli of 1", f.Bernoulli(1, n), 0, 1)
	expectShares(t, "Bernoulli of a tensor", tensor.Full(0.9, n).Bernoulli(stream), 0.1, 0.9)
	expectShares(t, "Dropout", tensor.Ones(n).Dropout(0.75, stream), 0.75, 0, 0, 0, 0.25)

	weights := vectorOf[float32](0, 2, 0, 6, 2, 0)
	expectShares(t, "with replacement",
		weights.MultinomialWithReplacement(n, stream), 0, 0.2, 0, 0.6, 0.2, 0)
	expectShares(t, "one draw", weights.Expand(n, -1).Multinomial(1, stream), 0, 0.2, 0, 0.6, 0.2, 0)
	draws := weights.Expand(n, -1).Multinomial(3, stream)
	expectShares(t, "the first draw", draws.Select(1, 0), 0, 0.2, 0, 0.6, 0.2, 0)
	expectShares(t, "the second draw", draws.Select(1, 1), 0, 0.35, 0, 0.3, 0.35, 0)
	sorted, _ := draws.Sort(1)
	expectClose(t, "draws without replacement", sorted, vectorOf(1, 3, 4).Expand(n, -1))

	order := f.RandPerm(50)
	sorted, _ = order.Sort(0)
	if expectClose(t, "RandPerm", sorted, order.Factory().Arange(0, 50, 1)); order.Equal(sorted) {
		t.Error("RandPerm did not shuffle")
	}

	expect.Refused(t, "3 positive weights", func() { weights.Multinomial(4, nil) })
	expect.Refused(t, "0 positive weights", func() { weights.ZerosLike().Multinomial(1, nil) })
	expect.Refused(t, "negative, infinite or NaN", func() { weights.Log().Multinomial(1, nil) })
	expect.Refused(t, "between 0 and 1", func() { weights.Bernoulli(nil) })
}

func TestGenerators(t *testing.T) {
	next := func(g *tensor.Generator) *tensor.Tensor { return tensor.Factory{Generator: g}.Randn(7) }
	g := tensor.NewGenerator(3)
	first := next(g)
	position, err := g.MarshalBinary()
	var restored tensor.Generator
	if err != nil || restored.UnmarshalBinary(position) != nil ||
		restored.UnmarshalBinary(position[1:]) == nil {
		t.Fatal("a position does not load, or a short one does:", err)
	}
	clone, second := g.Clone(), next(g)
	expectClose(t, "a clone", next(clone), second)
	expectClose(t, "a restored generator", next(&restored), second)
	tensor.Seed(3)
	expectClose(t, "the seeded default", tensor.Randn(7), first)

	all := tensor.ToSlice[float32](tensor.Cat(0, first, second, next(g.Split()), next(g.Split()), next(g), next(tensor.NewGenerator(4))))
	if slices.Sort(all); len(slices.Compact(all)) != 6*7 {
		t.Error("streams repeat each other's values")
	}
}

func TestGoroutinesDrawDifferentValues(t *testing.T) {
	f, draws := tensor.Factory{DType: tensor.Float64, Generator: tensor.NewGenerator(5)}, make([]float64, 64)
	var wg sync.WaitGroup
	for i := range draws {
		wg.Go(func() { draws[i] = f.Rand().Item() })
	}
	wg.Wait()
	if slices.Sort(draws); len(slices.Compact(draws)) != 64 {
		t.Error("two goroutines drew the same value")
	}
}
