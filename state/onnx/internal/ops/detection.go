package ops

import (
	"math"
	"slices"

	"github.com/strut/strut/state/onnx/internal/engine"
	"github.com/strut/strut/tensor"
)

type box struct{ low, high [2]float32 }

func boxOf(numbers []float32, byCentre bool) (b box) {
	for d := range 2 {
		from, to := numbers[d], numbers[2+d]
		if byCentre {
			from, to = from-to/2, from+to/2
		}
		b.low[d], b.high[d] = min(from, to), max(from, to)
	}
	return b
}

func (b box) area() float32 { return max(0, b.high[0]-b.low[0]) * max(0, b.high[1]-b.low[1]) }

// overlap returns the intersection over the union.
func (b box) overlap(other box) float32 {
	var both box
	for d := range 2 {
		both.low[d], both.high[d] = max(b.low[d], other.low[d]), min(b.high[d], other.high[d])
	}
	return both.area() / (b.area() + other.area() - both.area())
}

func nonMaxSuppression(n node) run {
	byCentre := n.Flag("center_point_box", false)
	n.Fixed(3, 4)
	return func(c call) {
		setting := func(input int, otherwise float64) float64 {
			return append(floatsIn(c, input), otherwise)[0]
		}
		most, mostOverlap := setting(2, 0), float32(setting(3, 0))
		leastScore := setting(4, math.Inf(-1))
		var chosen []int
		for image, byClass := range partsOf(c.In(1), 0) {
			corners := engine.List[float32](c.In(0).Select(0, image))
			for class, scores := range partsOf(byClass, 0) {
				heedContext(c)
				candidates := scores.GtScalar(leastScore).Nonzero().Squeeze(1)
				var kept []box
				for _, i := range tensor.ToSlice[int](candidates.Index(scores.Index(candidates).ArgSortDescending(0))) {
					if float64(len(kept)) >= most || c.Context().Err() != nil {
						break
					}
					b := boxOf(corners[4*i:], byCentre)
					if !slices.ContainsFunc(kept, func(better box) bool { return b.overlap(better) > mostOverlap }) {
						kept, chosen = append(kept, b), append(chosen, image, class, i)
					}
				}
			}
		}
		c.Return(c.Place(tensor.FromSlice(chosen, len(chosen)/3, 3)))
	}
}

func init() { define("NonMaxSuppression", 10, 5, 1, nonMaxSuppression) }
