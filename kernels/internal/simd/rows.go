package simd

import (
	"unsafe"

	"github.com/strut/strut/internal/half"
)

// SumRows divides x into a row for each element of dst, and sets that to the row's Sum, bit for
// bit. The two must not overlap.
func SumRows[T Float](dst, x []T) { sumRows(dst, x, len(x)/max(len(dst), 1)) }

// SumNumberRows is SumRows that takes NaN for zero.
func SumNumberRows[T Float](dst, x []T) { sumNumberRows(dst, x, len(x)/max(len(dst), 1)) }

// SumPairs sets dst[0] to the sum of the even elements of x, and dst[1] to that of the odd ones.
func SumPairs[T Float](dst, x []T) { sumPairs(dst[:2], x, len(x)) }

// SumListed sets dst to the sum of the rows of bfloat16s that start at these places in table.
func SumListed(dst []float32, table []uint16, starts []int) {
	for _, start := range starts {
		_ = table[start:][:len(dst)]
	}
	whole, first := len(dst)&^(Lanes()-1), unsafe.SliceData(starts)
	sumListed(dst[:whole], unsafe.SliceData(table), first, len(starts))
	if whole < len(dst) {
		sumListedGo(dst[whole:], &table[whole], first, len(starts))
	}
}

// RepeatEach fills a row of dst, times long, with each element of x. The two must not overlap.
func RepeatEach[T Float](dst, x []T, times int) {
	if times <= 0 {
		return
	}
	dst = dst[:len(x)*times]
	roomy := max(len(x)-(Lanes()+times-1)/times, 0) // rows that a vector may reach past
	repeatEach(x[:roomy], dst, times)
	if times < Lanes() {
		repeatEachGo(x[roomy:], dst[roomy*times:], times)
	} else if len(x) > 0 {
		Fill(dst[roomy*times:], x[roomy])
	}
}

// MaxRows is SumRows for Max.
func MaxRows[T Float](dst, x []T) { maxRows(dst, x, len(x)/max(len(dst), 1)) }

// MinRows is SumRows for Min.
func MinRows[T Float](dst, x []T) { minRows(dst, x, len(x)/max(len(dst), 1)) }

// AddSeven adds seven rows of x to totals, one after another. They start stride elements apart.
func AddSeven[T Float](totals, x []T, stride int) {
	_ = x[6*stride:][:len(totals)]
	addSeven(totals, x, stride)
}

// AddSevenNumbers is AddSeven that takes NaN for zero.
func AddSevenNumbers[T Float](totals, x []T, stride int) {
	_ = x[6*stride:][:len(totals)]
	addSevenNumbers(totals, x, stride)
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

func foldRows[T any](dst, x []T, width int, fold func(row []T) T) {
	for i := range dst {
		dst[i] = fold(x[i*width:][:width])
	}
}

func addSevenGo[T Float](totals, x []T, stride int) {
	for row := range 7 {
		addGo(totals, totals, x[row*stride:])
	}
}

func zeroForNaN[T Float](v T) T {
	if v == v {
		return v
	}
	return 0
}

func sumNumberRowsGo[T Float](dst, x []T, width int) {
	foldRows(dst, x, width, func(row []T) T {
		var total float64
		for _, v := range row {
			total += float64(zeroForNaN(v))
		}
		return T(total)
	})
}

func addSevenNumbersGo[T Float](totals, x []T, stride int) {
	for row := range 7 {
		for i := range totals {
			totals[i] += zeroForNaN(x[row*stride+i])
		}
	}
}

func addBFloat16NumbersGo(dst, a []float32, b []uint16) {
	for i := range dst {
		dst[i] = a[i] + zeroForNaN(half.BFloat16(b[i]).Float32())
	}
}

func sumPairsGo[T Float](dst, x []T, n int) {
	var totals [2]float64
	for i, v := range x[:n] {
		totals[i%2] += float64(v)
	}
	dst[0], dst[1] = T(totals[0]), T(totals[1])
}

func sumListedGo(dst []float32, table *uint16, starts *int, count int) {
	clear(dst)
	for _, start := range unsafe.Slice(starts, count) {
		addBFloat16Go(dst, dst, unsafe.Slice(table, start+len(dst))[start:])
	}
}

func repeatEachGo[T Float](x, dst []T, times int) {
	for i, v := range x {
		fillGo(dst[i*times:][:times], v)
	}
}

func sumEightsGo[T Float](dst, x []T, width int) {
	for i := range dst {
		column := x[i/width*8*width+i%width:]
		pair := func(row int) T { return column[row*width] + column[(row+4)*width] }
		dst[i] = (pair(0) + pair(2)) + (pair(1) + pair(3))
	}
}
