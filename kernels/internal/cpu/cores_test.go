package cpu

import (
	"bytes"
	"math/rand/v2"
	"runtime"
	"testing"

	"github.com/strut/strut/internal/prim"
)

// noise returns values that use all their bits, so that any change in the order of a sum shows.
func (r trial) noise(l *prim.Layout) prim.View {
	v := Backend.temporary(l, prim.Float32)
	Backend.Random(v.With(prim.RowMajor(l.Numel)),
		prim.Draw{Distribution: prim.Normal, Key: r.Uint64(), B: 1})
	return v
}

func (r trial) rowNoise(shape ...int) prim.View { return r.noise(prim.RowMajor(shape...)) }

// sharedWork runs the kernels that add things up, on enough work for several cores, and
// returns their results.
var sharedWork = map[string]func(r trial) []prim.View{
	"attention": func(r trial) (results []prim.View) {
		for _, size := range [][2]int{{130, 300}, {3, 520}} {
			q, kv := []int{1, 2, size[0], 9}, []int{1, 1, size[1], 9}
			op := prim.Attention{
				Query: r.rowNoise(q...), Key: r.rowNoise(kv...), Value: r.rowNoise(kv...),
				Out: r.rowNoise(q...), Stats: r.rowNoise(1, 2, size[0], 2),
				Scale: 0.3, Diagonal: size[1] - size[0],
				Dropout: &prim.Draw{Distribution: prim.Bernoulli, A: 0.8, B: 1.25},
			}
			dQuery, dKey, dValue := r.rowNoise(q...), r.rowNoise(kv...), r.rowNoise(kv...)
			Backend.Attention(op)
			Backend.AttentionGrad(op, dQuery, dKey, dValue, r.rowNoise(q...))
			results = append(results, op.Out, dQuery, dKey, dValue)
		}
		return results
	},
	"convolution": func(r trial) (results []prim.View) {
		for _, c := range []struct{ in, dilation int }{{16, 1}, {16, 2}, {1, 1}} { // Winograd's, direct, depthwise
			x, y, weight := r.noise(prim.ChannelsLast(4, 16, 28, 28)), r.noise(prim.ChannelsLast(4, 16, 28, 28)), r.rowNoise(16, c.in, 3, 3)
			w := window3x3(c.dilation)
			w.Dilation = w.Padding
			Backend.Conv(y, x, weight, prim.View{}, w)
			Backend.ConvInputGrad(x, y, weight, w)
			Backend.ConvWeightGrad(weight, x, y, w)
			results = append(results, x, y, weight)
		}
		return results
	},
	"batch norm": func(r trial) []prim.View {
		l := prim.ChannelsLast(4, 20, 1000)
		x, dx, dWeight, dBias := r.noise(l), r.noise(l), r.rowNoise(20), r.rowNoise(20)
		norm := prim.BatchNorm{Mean: r.rowNoise(20), Variance: r.rowNoise(20), FromBatch: true}
		Backend.ChannelMoments(norm.Mean, norm.Variance, x)
		Backend.BatchNormGrad(dx, dWeight, dBias, r.noise(l), x, norm)
		return []prim.View{norm.Mean, norm.Variance, dx, dWeight, dBias}
	},
	"layer norm": func(r trial) []prim.View {
		op := prim.Norm{
			X: r.rowNoise(500, 70), Weight: r.rowNoise(70), Stats: r.rowNoise(500, 2), Centered: true,
		}
		y, dx, dWeight, dBias := r.rowNoise(500, 70), r.rowNoise(500, 70), r.rowNoise(70), r.rowNoise(70)
		Backend.Norm(op, y)
		Backend.NormGrad(op, dx, dWeight, dBias, y)
		return []prim.View{y, dx, dWeight, dBias}
	},
	"sums": func(r trial) []prim.View {
		x, totals := r.rowNoise(700, 150), []prim.View{r.rowNoise(1, 1), r.rowNoise(700, 1), r.rowNoise(1, 150)}
		for _, total := range totals {
			Backend.Reduce(prim.Sum, total, x)
		}
		return totals
	},
	"batched product": func(r trial) []prim.View { // one core takes whole products, and more share each
		a, b, c := r.rowNoise(1, 250, 256), r.rowNoise(1, 256, 256), r.rowNoise(8, 250, 256)
		Backend.MatMul(c, a.With(a.Broadcast([]int{8, 250, 256})),
			b.With(b.Broadcast([]int{8, 256, 256})), prim.View{}, prim.Accumulate)
		return []prim.View{c}
	},
}

func TestSameBitsOnAnyNumberOfCores(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for name, work := range sharedWork {
		bitsOn := func(cores int) (all []byte) {
			runtime.GOMAXPROCS(cores)
			for _, v := range work(trial{T: t, Rand: rand.New(rand.NewPCG(1, 1))}) {
				all = append(all, slice[byte](start(v), v.Numel*v.DType.Size())...)
			}
			return all
		}
		want := bitsOn(1)
		for _, cores := range []int{3, 64} {
			if !bytes.Equal(bitsOn(cores), want) {
				t.Errorf("%s: %d cores give other bits than one", name, cores)
			}
		}
	}
}
