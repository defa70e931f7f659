package fourier

import (
	"math"
	"math/cmplx"

	"github.com/strut/strut/kernels/internal/simd"
)

// radices are in the order in which they are tried.
var radices = []int{8, 4, 2, 3, 5, 7}

func stage[T simd.Float](radix int, twiddles, dst, src []T, run int, sign T) {
	size := len(twiddles) / 2 * run
	dst, src = dst[:size], src[:size]
	switch gap := size / radix; radix {
	case 1:
		stage1(twiddles, dst, src, gap, run, sign)
	case 2:
		stage2(twiddles, dst, src, gap, run, sign)
	case 3:
		stage3(twiddles, dst, src, gap, run, sign)
	case 4:
		stage4(twiddles, dst, src, gap, run, sign)
	case 5:
		stage5(twiddles, dst, src, gap, run, sign)
	case 7:
		stage7(twiddles, dst, src, gap, run, sign)
	case 8:
		stage8(twiddles, dst, src, gap, run, sign)
	default:
		panic("fourier: no stage has this radix")
	}
}

// stageGo is one pass of Stockham's transform, over rows of run numbers. It takes radix rows that
// lie gap numbers apart, transforms them, multiplies each by its twiddle, and writes them next to
// each other. It does so for each row up to the first gap. With radix 1, dst may be src.
func stageGo[T simd.Float](radix int, twiddles, dst, src []T, gap, run int, sign T) {
	for row := range len(twiddles) / 2 {
		first, k := row/radix*run, row%radix
		root := cmplx.Rect(1, float64(sign)*2*math.Pi*float64(k)/float64(radix))
		for i := 0; i < run; i += 2 {
			var sum complex128
			for j := radix - 1; j >= 0; j-- {
				sum = sum*root + get(src, first+j*gap+i)
			}
			set(dst, row*run+i, sum*twiddle(twiddles, row, sign))
		}
	}
}

func stage1Go[T simd.Float](t, d, s []T, gap, run int, sign T) { stageGo(1, t, d, s, gap, run, sign) }
func stage2Go[T simd.Float](t, d, s []T, gap, run int, sign T) { stageGo(2, t, d, s, gap, run, sign) }
func stage3Go[T simd.Float](t, d, s []T, gap, run int, sign T) { stageGo(3, t, d, s, gap, run, sign) }
func stage4Go[T simd.Float](t, d, s []T, gap, run int, sign T) { stageGo(4, t, d, s, gap, run, sign) }
func stage5Go[T simd.Float](t, d, s []T, gap, run int, sign T) { stageGo(5, t, d, s, gap, run, sign) }
func stage7Go[T simd.Float](t, d, s []T, gap, run int, sign T) { stageGo(7, t, d, s, gap, run, sign) }
func stage8Go[T simd.Float](t, d, s []T, gap, run int, sign T) { stageGo(8, t, d, s, gap, run, sign) }

// untangleGo goes between the spectrum of 2·rows real samples and that of the same numbers read as
// complex ones. The sum of a row and its conjugated mirror image belongs to the even samples, and
// their difference to the odd ones.
func untangleGo[T simd.Float](twiddles, dst, src []T, rows, run int, sign, scale T) {
	for k := range len(twiddles) / 2 {
		turn := twiddle(twiddles, k, sign) * complex(0, float64(sign))
		for i := 0; i < run; i += 2 {
			u, v := get(src, k*run+i), cmplx.Conj(get(src, (rows-k)*run+i))
			set(dst, k*run+i, (u+v+(u-v)*turn)*complex(float64(scale), 0))
		}
	}
}

func twiddle[T simd.Float](twiddles []T, k int, sign T) complex128 {
	return complex(float64(twiddles[2*k]), float64(sign*twiddles[2*k+1]))
}

func get[T simd.Float](pairs []T, at int) complex128 {
	return complex(float64(pairs[at]), float64(pairs[at+1]))
}

func set[T simd.Float](pairs []T, at int, z complex128) {
	pairs[at], pairs[at+1] = T(real(z)), T(imag(z))
}
