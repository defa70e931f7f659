package gemm

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

var nan = float32(math.NaN())

func (m Matrix) at(i, j int) *float32 { return &m.Data[i*m.RowStride+j*m.ColStride] }

type layout int

const (
	rowMajor layout = iota
	columnMajor
	scattered
	repeatedRow
)

// newMatrix surrounds and interleaves the elements with NaN, which spoils any result that reads it.
func newMatrix(rows, cols int, l layout, value func() float32) Matrix {
	m := Matrix{Rows: rows, Cols: cols}
	switch l {
	case rowMajor:
		m.RowStride, m.ColStride = cols+rows%3, 1
	case columnMajor:
		m.RowStride, m.ColStride = 1, rows+cols%3
	case scattered:
		m.RowStride, m.ColStride = 2*cols+1, 2
	case repeatedRow:
		m.ColStride = 1
	}
	m.Data = slices.Repeat([]float32{nan}, rows*m.RowStride+cols*m.ColStride+70)[3:]
	for i := range rows {
		for j := range cols {
			*m.at(i, j) = value()
		}
	}
	return m
}

func sameBits(a, b float32) bool { return math.Float32bits(a) == math.Float32bits(b) }

// randomProduct has operands in any layout, and any of the options.
func randomProduct(random *rand.Rand, m, k, n int, value func() float32) Product {
	pick := func(layouts ...layout) layout { return layouts[random.IntN(len(layouts))] }
	input := []layout{
		rowMajor, rowMajor, rowMajor, columnMajor, columnMajor, columnMajor, scattered, repeatedRow,
	}
	p := Product{
		A: newMatrix(m, k, pick(input...), value),
		B: newMatrix(k, n, pick(input...), value), Accumulate: random.IntN(2) == 0,
	}
	old := value
	if !p.Accumulate {
		old = func() float32 { return nan }
	}
	p.C = newMatrix(m, n, pick(rowMajor, rowMajor, columnMajor, scattered), old)
	if random.IntN(2) == 0 {
		p.Bias = newMatrix(1, n, rowMajor, value).Data[:n]
	}
	if random.IntN(4) == 0 {
		p.Packed = Pack(make([]float32, PackedSize(p.B.Rows, p.B.Cols)), p.B)
	}
	return p
}

func describe(p Product) string {
	return fmt.Sprintf("%d×%d×%d, strides A %d,%d B %d,%d C %d,%d, bias %t, accumulate %t, packed %t",
		p.A.Rows, p.A.Cols, p.B.Cols, p.A.RowStride, p.A.ColStride, p.B.RowStride, p.B.ColStride, p.C.RowStride, p.C.ColStride,
		p.Bias != nil, p.Accumulate, p.Packed != nil)
}

// times is m·x.
func (m Matrix) times(x []float64) []float64 {
	y := make([]float64, m.Rows)
	for i := range y {
		for j, v := range x {
			y[i] += float64(*m.at(i, j)) * v
		}
	}
	return y
}

// checkExact uses small whole numbers, whose sums are the same in any order. Multiplying both
// sides by a random vector without zeros shows any wrong element, for far less than the cost
// of a second product.
func checkExact(t *testing.T, random *rand.Rand, m, k, n int) {
	t.Helper()
	p := randomProduct(random, m, k, n, func() float32 { return float32(random.IntN(15) - 7) })
	probe := make([]float64, n)
	for j := range probe {
		probe[j] = float64(1 + random.IntN(1<<20))
	}
	want := p.A.times(p.B.times(probe))
	add := func(m Matrix) {
		for i, v := range m.times(probe) {
			want[i] += v
		}
	}
	if p.Bias != nil {
		add(Matrix{p.Bias, m, n, 0, 1})
	}
	if p.Accumulate {
		add(p.C)
	}
	p.Run()
	if !slices.Equal(p.C.times(probe), want) {
		t.Fatalf("wrong result for %s", describe(p))
	}
	if written := slices.DeleteFunc(p.C.Data, func(v float32) bool { return sameBits(v, nan) }); len(written) != m*n {
		t.Fatalf("wrote outside C for %s", describe(p))
	}
}

func TestSmallShapes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for m := range 15 {
		for n := range 70 {
			checkExact(t, random, m, random.IntN(40), n)
			checkExact(t, random, n, random.IntN(40), m)
		}
	}
}

// largeShapes reach every way of blocking: vectors, streaming, narrow, and slabs across and down.
var largeShapes = [][3]int{
	{1, 700, 530}, {2, 67, 4500}, {3, 2100, 150}, {4, 130, 1100},
	{900, 90, 1}, {20, 410, 330}, {330, 1300, 20},
	{7, 30, 4300}, {130, 70, 260}, {170, 400, 140}, {165, 2200, 9}, {33, 2500, 30}, {200, 3, 2300},
	{300, 1, 150}, {1, 1, 33000}, {1, 17000, 1},
}

func TestLargeShapes(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for _, s := range largeShapes {
		for range 4 {
			checkExact(t, random, s[0], s[1], s[2])
		}
	}
	checkExact(t, random, 162, 1100, 520)
}

func TestSameBitsOnAnyNumberOfCores(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	for _, s := range largeShapes {
		for range 3 {
			p := randomProduct(random, s[0], s[1], s[2], random.Float32)
			before := slices.Clone(p.C.Data)
			p.RunSerial()
			want := slices.Clone(p.C.Data)
			for _, procs := range []int{2, 7, 64} {
				copy(p.C.Data, before)
				p.run(procs)
				if !slices.EqualFunc(p.C.Data, want, sameBits) {
					t.Fatalf("%d cores change the result of %s", procs, describe(p))
				}
			}
		}
	}
}

func TestInfinityStaysInItsRowAndColumn(t *testing.T) {
	for _, m := range []int{3, 7, 25} {
		for _, l := range []layout{rowMajor, columnMajor} {
			one := func() float32 { return 1 }
			p := Product{
				C: newMatrix(m, 21, rowMajor, one),
				A: newMatrix(m, 19, rowMajor, one), B: newMatrix(19, 21, l, one),
			}
			inf := float32(math.Inf(1))
			*p.A.at(m-1, 18), *p.B.at(18, 20) = inf, inf
			p.Run()
			for i := range m {
				for j := range 21 {
					want := float32(19)
					if i == m-1 || j == 20 {
						want = inf
					}
					if got := *p.C.at(i, j); got != want {
						t.Fatalf("element (%d, %d) is %g for %s", i, j, got, describe(p))
					}
				}
			}
		}
	}
}

func TestBadOperandsPanic(t *testing.T) {
	m := RowMajor(make([]float32, 6), 2, 3)
	for want, p := range map[string]Product{
		"cannot multiply 2×3 by 2×3":                        {C: m, A: m, B: m},
		"B is 3×3 with strides 3 and 1, but has 6 elements": {C: m, A: m, B: RowMajor(m.Data, 3, 3)},
	} {
		func() {
			defer func() {
				if got := fmt.Sprint(recover()); !strings.Contains(got, want) {
					t.Errorf("recovered %s, want %s", got, want)
				}
			}()
			p.Run()
		}()
	}
}

func TestTileGathersSegments(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 5))
	value := func() float32 { return float32(random.IntN(15) - 7) }
	const depth, segments, segmentStride = 9, 3, 40
	image := newMatrix(1, 200, rowMajor, value).Data
	for rows := 1; rows <= TileRows; rows++ {
		for _, cols := range []int{1, 8, 16, 29, 32, 48, 64, 150} {
			spare := rows % 3
			b, bias := newMatrix(segments*depth+spare, cols, columnMajor, value), newMatrix(1, cols, rowMajor, value).Data
			c := newMatrix(rows, cols, rowMajor, value)
			tile := Tile{
				Rows: rows, Cols: cols, A: image, RowStart: [TileRows]int{50, 3, 3, 77, 0, 100},
				Depth: depth, Segments: segments, SegmentStride: segmentStride, SpareRows: spare,
				B: make([]float32, PackedSize(b.Rows, cols)),
				C: c.Data, CStride: c.RowStride, Start: bias,
			}
			PackPanels(tile.B, b)
			tile.Prefetch(b.Operand())
			tile.Run()
			for i := range rows {
				for j := range cols {
					want := bias[j]
					for k := range segments * depth {
						want += image[tile.RowStart[i]+k/depth*segmentStride+k%depth] * *b.at(k, j)
					}
					if got := *c.at(i, j); got != want {
						t.Fatalf("element (%d, %d) of %d×%d = %g, want %g",
							i, j, rows, cols, got, want)
					}
				}
			}
		}
	}
}

func TestPackOverwritesItsMemory(t *testing.T) {
	random := rand.New(rand.NewPCG(6, 6))
	a, b := newMatrix(5, 800, rowMajor, random.Float32), newMatrix(800, 70, columnMajor, random.Float32)
	multiply := func(packed *Packed) []float32 {
		c := make([]float32, a.Rows*b.Cols)
		Product{C: RowMajor(c, a.Rows, b.Cols), A: a, Packed: packed}.Run()
		return c
	}
	want, memory := multiply(Pack(make([]float32, PackedSize(b.Rows, b.Cols)), b)), slices.Repeat([]float32{nan}, PackedSize(b.Rows, b.Cols))
	if !slices.Equal(multiply(Pack(memory, b)), want) {
		t.Error("what the memory held before shows through")
	}
}
