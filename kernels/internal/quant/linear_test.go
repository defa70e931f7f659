package quant

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels/internal/simd"
)

// float16sAt lists where in its block each encoding has a float16.
var float16sAt = map[prim.Encoding][]int{
	prim.Q8_0: {0}, prim.Q4_0: {0}, prim.Q4_1: {0, 2}, prim.Q5_0: {0}, prim.Q5_1: {0, 2},
	prim.Q4_K: {0, 2}, prim.Q5_K: {0, 2}, prim.Q6_K: {208}, prim.Int8Rows: nil,
}

// randomMatrix has any bits but for its scales. Its first two rows have the extreme integers.
func randomMatrix(random *rand.Rand, encoding prim.Encoding, rows, cols int) Matrix {
	m := Matrix{make([]byte, rows*encoding.RowBytes(cols)), rows, cols, encoding}
	for i := range m.Data {
		if m.Data[i] = byte(random.Uint32()); i < 2*m.rowBytes() {
			m.Data[i] = []byte{0xff, 0x80}[i/m.rowBytes()]
		}
	}
	if encoding == prim.Int8Rows {
		for i := range rows {
			binary.LittleEndian.PutUint32(m.rows(i, i+1), math.Float32bits(random.Float32()))
		}
		return m
	}
	for block := range slices.Chunk(m.Data, encoding.RowBytes(encoding.Block())) {
		for _, at := range float16sAt[encoding] {
			putFloat16(block[at:], (random.Float32()-0.5)/64)
		}
	}
	return m
}

func normals(random *rand.Rand, n int) []float32 {
	values := make([]float32, n)
	for i := range values {
		values[i] = float32(random.NormFloat64())
	}
	return values
}

// guarded returns n elements between sentinels, and a check that those are untouched.
func guarded[T float32 | byte | int8](t *testing.T, n int) (room []T, check func()) {
	const margin, sentinel = 64, 99
	all := slices.Repeat([]T{sentinel}, n+2*margin)
	isChanged := func(x T) bool { return x != sentinel }
	return all[margin:][:n:n], func() {
		t.Helper()
		if slices.ContainsFunc(slices.Concat(all[:margin], all[margin+n:]), isChanged) {
			t.Fatal("a sentinel was overwritten")
		}
	}
}

func eachPath(t *testing.T, test func(t *testing.T, r *routines, random *rand.Rand)) {
	for _, r := range available() {
		t.Run(r.name, func(t *testing.T) { test(t, r, rand.New(rand.NewPCG(1, 2))) })
	}
}

func sameBits(a, b []float32) bool {
	return slices.EqualFunc(a, b, func(x, y float32) bool {
		return math.Float32bits(x) == math.Float32bits(y)
	})
}

func TestUnpackingMatchesItsTwin(t *testing.T) {
	eachPath(t, func(t *testing.T, r *routines, random *rand.Rand) {
		for encoding := range float16sAt {
			if encoding == prim.Int8Rows {
				continue
			}
			const cols = 512
			m, f := randomMatrix(random, encoding, stripRows, cols), formats[encoding]
			run := func(r *routines) product {
				unpacked, checkUnpacked := guarded[byte](t, stripRows*cols)
				scales, checkScales := guarded[float32](t, cols/f.group*scalesPerGroup)
				defer checkUnpacked()
				defer checkScales()
				p := product{
					weights: m.Data, rows: stripRows, stride: m.rowBytes(), passStep: r.dotRows * m.rowBytes(),
					unpacked: unpacked, scales: scales,
					hasMinimums: f.zero == 0, groups: cols / f.group, group: f.group,
				}
				r.of[encoding].unpack(&p)
				return p
			}
			got, want := run(r), run(plainGo)
			if !slices.Equal(got.unpacked, want.unpacked) || !sameBits(got.scales, want.scales) {
				t.Errorf("%v is unpacked differently", encoding)
			}
		}
	})
}

func TestRoundingMatchesItsTwin(t *testing.T) {
	eachPath(t, func(t *testing.T, r *routines, random *rand.Rand) {
		for _, group := range []int{16, 32, 128} {
			x := normals(random, 4*group)
			clear(x[group : 3*group])
			x[2*group+1], x[2*group+2], x[2*group+3] = -127, 2.5, 3.5
			run := func(r *routines) rounding {
				integers, checkIntegers := guarded[int8](t, len(x))
				summaries, checkSummaries := guarded[float32](t, 8)
				defer checkIntegers()
				defer checkSummaries()
				job := rounding{x, integers, summaries, 4, group, 127}
				r.round(&job)
				return job
			}
			got, want := run(r), run(plainGo)
			if !slices.Equal(got.integers, want.integers) || !sameBits(got.summaries, want.summaries) {
				t.Errorf("groups of %d give\n%v\nand not\n%v", group, got, want)
			}
		}
	})
}

// exactTokens returns activations that lose nothing to rounding: multiples of a power of two, of
// which the largest in any 16 is limit. The first two tokens are all at that limit.
func exactTokens(random *rand.Rand, tokens, cols, limit int) []float32 {
	x := make([]float32, tokens*cols)
	for i := range x {
		token, col := i/cols, i%cols
		integer := random.IntN(2*limit+1) - limit
		if col%16 == 0 || token < 2 {
			integer = limit * (1 - token%2*2)
		}
		x[i] = float32(integer) / float32(int(8)<<((token+col/128)%5))
	}
	return x
}

func TestLinearMatchesTheDecodedWeight(t *testing.T) {
	eachPath(t, func(t *testing.T, r *routines, random *rand.Rand) {
		for encoding := range float16sAt {
			widths, limit := []int{encoding.Block(), 3 * encoding.Block()}, 127
			if encoding == prim.Int8Rows {
				if widths = []int{1, 50, 192, 256}; r.narrow {
					limit = 64
				}
			}
			for _, cols := range widths {
				for _, shape := range [][2]int{{1, 32}, {3, 21}, {19, 21}, {35, 5}} {
					l := Linear{
						X:      exactTokens(random, shape[0], cols, limit),
						Weight: randomMatrix(random, encoding, shape[1], cols),
					}
					if shape[0] > 1 {
						l.Bias = normals(random, shape[1])
					}
					expectProduct(t, l, r)
				}
			}
		}
	})
}

func TestLinearInBatches(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for _, tokens := range []int{300, 2100} {
		x := exactTokens(random, tokens, 32, 127)
		expectProduct(t, Linear{X: x, Weight: randomMatrix(random, prim.Q4_1, 17, 32)}, best)
	}
}

func expectProduct(t *testing.T, l Linear, r *routines) {
	t.Helper()
	w, tokens := l.Weight, len(l.X)/l.Weight.Cols
	out, check := guarded[float32](t, tokens*w.Rows)
	l.Out = out
	l.run(r)
	check()
	values := make([]float32, w.Rows*w.Cols)
	w.Decode(values)
	for i, got := range out {
		var want, size float64
		if l.Bias != nil {
			want = float64(l.Bias[i%w.Rows])
			size = math.Abs(want)
		}
		for k, x := range l.X[i/w.Rows*w.Cols:][:w.Cols] {
			term := float64(x) * float64(values[i%w.Rows*w.Cols+k])
			want, size = want+term, size+math.Abs(term)
		}
		if !(math.Abs(float64(got)-want) <= 1e-5*size) {
			t.Fatalf("%d tokens by %v [%d %d]: element %d is %v, not %v",
				tokens, w.Encoding, w.Rows, w.Cols, i, got, want)
		}
	}
}

func TestATokenDependsOnNoOther(t *testing.T) {
	eachPath(t, func(t *testing.T, r *routines, random *rand.Rand) {
		const tokens, rows, cols = 6, 16, 256
		for encoding := range float16sAt {
			all := Linear{
				Out: make([]float32, tokens*rows), X: normals(random, tokens*cols),
				Weight: randomMatrix(random, encoding, rows, cols), Bias: normals(random, rows),
			}
			all.X[cols+5], all.X[3*cols-1] = float32(math.NaN()), float32(math.Inf(-1))
			all.run(r)
			first := Linear{Out: make([]float32, rows), X: all.X[:cols], Weight: all.Weight, Bias: all.Bias}
			if first.run(r); !sameBits(first.Out, all.Out[:rows]) {
				t.Errorf("%v: alone %v, in a batch %v", encoding, first.Out, all.Out[:rows])
			}
			for i, y := range all.Out {
				if spoiled := i/rows == 1 || i/rows == 2; math.IsNaN(float64(y)) != spoiled {
					t.Fatalf("%v: token %d gives %v", encoding, i/rows, y)
				}
			}
		}
	})
}

func TestEpilogueHasTheBitsOfSeparateSteps(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	square := func(dst, x []float32) { simd.Mul(dst, x, x) }
	for _, tokens := range []int{2, 19} {
		l := Linear{
			Out: make([]float32, tokens*21), X: normals(random, tokens*64),
			Weight: randomMatrix(random, prim.Q8_0, 21, 64),
		}
		l.Run()
		want := l.Out
		l.Out, l.Residual, l.Activation = make([]float32, len(want)), normals(random, len(want)), square
		l.Run()
		simd.Add(want, want, l.Residual)
		if square(want, want); !sameBits(l.Out, want) {
			t.Errorf("%d tokens give %v, not %v", tokens, l.Out, want)
		}
	}
}

// BenchmarkLinear has the shapes of SmolLM2-135M and MiniLM, and one for the K formats. It cycles
// through as many weights as the model has, so that they come from as far away.
func BenchmarkLinear(b *testing.B) {
	type workload struct {
		encoding                   prim.Encoding
		tokens, rows, cols, copies int
	}
	var workloads []workload
	for _, tokens := range []int{1, 256} {
		for _, e := range []prim.Encoding{prim.Q8_0, prim.Q4_0} {
			workloads = append(workloads, workload{e, tokens, 576, 576, 400},
				workload{e, tokens, 1536, 576, 150}, workload{e, tokens, 576, 1536, 150})
		}
		for _, e := range []prim.Encoding{prim.Q5_0, prim.Q4_K, prim.Q5_K, prim.Q6_K} {
			workloads = append(workloads, workload{e, tokens, 2048, 2048, 40})
		}
	}
	for _, tokens := range []int{16, 4096} {
		workloads = append(workloads, workload{prim.Int8Rows, tokens, 384, 384, 72},
			workload{prim.Int8Rows, tokens, 1536, 384, 18}, workload{prim.Int8Rows, tokens, 384, 1536, 18})
	}
	for _, w := range workloads {
		b.Run(fmt.Sprintf("%v/%d/%dx%d", w.encoding, w.tokens, w.rows, w.cols), func(b *testing.B) {
			random := rand.New(rand.NewPCG(5, 6))
			l := Linear{
				Out: make([]float32, w.tokens*w.rows), X: normals(random, w.tokens*w.cols),
				Weight: randomMatrix(random, w.encoding, w.rows, w.cols),
			}
			size := len(l.Weight.Data)
			all := slices.Repeat(l.Weight.Data, w.copies)
			var times []time.Duration
			for i := 0; b.Loop(); i++ {
				l.Weight.Data = all[i%w.copies*size:][:size]
				began := time.Now()
				l.Run()
				times = append(times, time.Since(began))
			}
			slices.Sort(times)
			quick := float64(times[len(times)/4]) // what other programs have not disturbed
			b.ReportMetric(float64(size)/quick, "GB/s")
			b.ReportMetric(2*float64(w.tokens*w.rows)*float64(w.cols)/quick, "GOP/s")
		})
	}
}
