package vision

import "github.com/strut/strut/kernels/internal/simd"

// Winograd's F(4×4, 3×3) evaluates polynomials at 0, ±near, ±far and ∞. These points give
// several times less rounding error than the textbook's ±1 and ±2. The generator of the
// assembly has the same ones.
const near, far = 0.625, 1.5

const (
	tileOut = 4               // pixels along a side of a tile of the output
	tileIn  = 6               // and of the input that it reads
	points  = tileIn * tileIn // values of a transformed tile
)

// spareTile holds a half-transformed tile of the widest vectors.
type spareTile [points * 16]float32

// A transform maps a square of pixels, whose rows and columns are strides apart, to
// another, for n channels.
type transform func(dst *float32, dstRow, dstColumn int, src *float32, srcRow, srcColumn, n int, spare *spareTile)

const squares, sumOfSquares = near * near * far * far, near*near + far*far

var (
	matrixBT = [][]float64{
		{squares, 0, -sumOfSquares, 0, 1, 0},
		{0, -near * far * far, -far * far, near, 1, 0},
		{0, near * far * far, -far * far, -near, 1, 0},
		{0, -far * near * near, -near * near, far, 1, 0},
		{0, far * near * near, -near * near, -far, 1, 0},
		{0, squares, 0, -sumOfSquares, 0, 1},
	}
	matrixA = powers(tileOut, 1, 1, 1)
	matrixG = powers(3, 1/squares, 1/(2*near*near*(near*near-far*far)),
		1/(2*far*far*(far*far-near*near)))

	transformInputGo      = sandwich(matrixBT)
	transformWeightGo     = sandwich(matrixG)
	transformOutputGo     = sandwich(transposed(matrixA))
	transformOutputGradGo = sandwich(matrixA)
	transformWeightGradGo = sandwich(transposed(matrixG))
)

// powers returns a row for each point, of its first powers times a scale.
func powers(terms int, atZero, atNear, atFar float64) [][]float64 {
	var m [][]float64
	for _, p := range [][2]float64{{0, atZero}, {near, atNear}, {-near, atNear}, {far, atFar}, {-far, atFar}} {
		m = append(m, []float64{p[1], p[1] * p[0], p[1] * p[0] * p[0], p[1] * p[0] * p[0] * p[0]}[:terms])
	}
	return append(m, []float64{0, 0, 0, 1}[tileOut-terms:])
}

func transposed(m [][]float64) [][]float64 {
	t := make([][]float64, len(m[0]))
	for _, row := range m {
		for j, v := range row {
			t[j] = append(t[j], v)
		}
	}
	return t
}

// sandwich returns the transform of x to m·x·mᵀ.
func sandwich(m [][]float64) transform {
	return func(dst *float32, dstRow, dstColumn int, src *float32, srcRow, srcColumn, n int, _ *spareTile) {
		for c := range n {
			for i, left := range m {
				var line [tileIn]float64
				for row, factor := range left {
					for column := range left {
						line[column] += factor * float64(*cell(src, row*srcRow+column*srcColumn+c))
					}
				}
				for j, right := range m {
					sum := 0.0
					for column, factor := range right {
						sum += factor * line[column]
					}
					*cell(dst, i*dstRow+j*dstColumn+c) = float32(sum)
				}
			}
		}
	}
}

// panelWidth is how many filters multiplyPanel applies at a time.
func panelWidth() int { return max(16, 2*simd.Lanes()) }

func multiplyPanelGo(dst, a *float32, aRow, aStep int, b *float32, rows, depth, keep int) {
	width := panelWidth()
	for r := range rows {
		for j := range width {
			var sum float32
			for k := range depth {
				sum += *cell(a, r*aRow+k*aStep) * *cell(b, k*width+j)
			}
			if keep == 1 {
				sum += *cell(dst, r*width+j)
			}
			*cell(dst, r*width+j) = sum
		}
	}
}
