package simd

import "slices"

// A long is an int64.

// SumLongRows is SumRows for int64.
func SumLongRows(dst, x []int64) { sumLongRows(dst, x, len(x)/max(len(dst), 1)) }

// MaxLongRows is MaxRows for int64. No row is empty.
func MaxLongRows(dst, x []int64) { overLongRows(dst, x, maxLongRows, maxLongRowsGo) }

// MinLongRows is MinRows for int64. No row is empty.
func MinLongRows(dst, x []int64) { overLongRows(dst, x, minLongRows, minLongRowsGo) }

// overLongRows leaves short rows to the twin, since comparing vectors takes many steps.
func overLongRows(dst, x []int64, routine, twin func(dst, x []int64, width int)) {
	if width := len(x) / max(len(dst), 1); width < 64 {
		twin(dst, x, width)
	} else {
		routine(dst, x, width)
	}
}

// Within reports whether all of x lies from low to high.
func Within(x []int64, low, high int64) bool {
	const most = 1 << 61 // between such bounds, margins that wrap around cannot both be positive
	if near, far := max(low, -most), min(high, most); near <= far && leastMargin(x, near, far) > 0 {
		return true
	}
	return !slices.ContainsFunc(x, func(v int64) bool { return v < low || v > high })
}

func addLongsGo(dst, a, b []int64) {
	for i := range dst {
		dst[i] = a[i] + b[i]
	}
}

func subLongsGo(dst, a, b []int64) {
	for i := range dst {
		dst[i] = a[i] - b[i]
	}
}

func shiftLongsLeftGo(dst, a, b []int64) {
	for i := range dst {
		dst[i] = a[i] << uint64(b[i])
	}
}

func shiftLongsRightGo(dst, a, b []int64) {
	for i := range dst {
		dst[i] = a[i] >> uint64(b[i])
	}
}

func sumLongRowsGo(dst, x []int64, width int) {
	for i := range dst {
		var total int64
		for _, v := range x[i*width:][:width] {
			total += v
		}
		dst[i] = total
	}
}

func maxLongRowsGo(dst, x []int64, width int) { foldRows(dst, x, width, slices.Max) }
func minLongRowsGo(dst, x []int64, width int) { foldRows(dst, x, width, slices.Min) }

func leastMarginGo(x []int64, low, high int64) float64 {
	var signs int64
	for _, v := range x {
		signs |= (v - low) | (high - v)
	}
	return float64(signs>>63 | 1)
}

func uint8ToInt64Go(dst []int64, src []uint8) {
	for i := range dst {
		dst[i] = int64(src[i])
	}
}

func int64ToBoolGo(dst []uint8, src []int64) {
	for i := range dst {
		dst[i] = uint8(uint64(src[i]|-src[i]) >> 63)
	}
}
