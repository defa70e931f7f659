package simd

import "unsafe"

// SumRows divides x into a row for each element of dst, and sets that to the row's Sum, bit for
// bit. The two must not overlap.
func SumRows[T Float](dst, x []T) { sumRows(dst, x, len(x)/max(len(dst), 1)) }

// MaxRows is SumRows for Max.
func MaxRows[T Float](dst, x []T) { maxRows(dst, x, len(x)/max(len(dst), 1)) }

// MinRows is SumRows for Min.
func MinRows[T Float](dst, x []T) { minRows(dst, x, len(x)/max(len(dst), 1)) }

// AddSeven adds seven rows of x to totals, one after another. They start stride elements apart.
func AddSeven[T Float](totals, x []T, stride int) {
	_ = x[6*stride:][:len(totals)]
	addSeven(totals, x, stride)
}

// SumEights sets each row of dst to the sum of the next eight rows of x. All have width elements.
// It adds the last four rows to the first four, and so on in halves. dst may start where x does.
func SumEights[T Float](dst, x []T, width int) {
	if width <= 0 || len(dst)%width != 0 || len(x) < 8*len(dst) {
		panic("SumEights: the operands are not whole rows")
	}
	sumEights(dst, x, width)
}

// WidenedProduct is the Product of x in float64, bit for bit.
func WidenedProduct(x []float32) float64 {
	whole, last := len(x)&^(Lanes()/2-1), [...]float64{1, 1, 1, 1, 1, 1, 1, 1}
	for i, v := range x[whole:] {
		last[i] = float64(v)
	}
	return widenedProduct(x[:whole], &last[0])
}

func widenedProductGo(x []float32, last *float64) float64 {
	product := 1.0
	for _, v := range x {
		product *= float64(v)
	}
	for _, v := range unsafe.Slice(last, Lanes()/2) {
		product *= v
	}
	return product
}

func sumRowsGo[T Float](dst, x []T, width int) { foldRows(dst, x, width, sumGo) }
func maxRowsGo[T Float](dst, x []T, width int) { foldRows(dst, x, width, maxGo) }
func minRowsGo[T Float](dst, x []T, width int) { foldRows(dst, x, width, minGo) }

func foldRows[T Float](dst, x []T, width int, fold func(row []T) T) {
	for i := range dst {
		dst[i] = fold(x[i*width:][:width])
	}
}

func addSevenGo[T Float](totals, x []T, stride int) {
	for row := range 7 {
		addGo(totals, totals, x[row*stride:])
	}
}

func sumEightsGo[T Float](dst, x []T, width int) {
	for i := range dst {
		column := x[i/width*8*width+i%width:]
		pair := func(row int) T { return column[row*width] + column[(row+4)*width] }
		dst[i] = (pair(0) + pair(2)) + (pair(1) + pair(3))
	}
}
