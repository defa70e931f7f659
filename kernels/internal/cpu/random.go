package cpu

import (
	"math"

	"golang.org/x/exp/constraints"

	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels/internal/parallel"
	"github.com/strut/strut/kernels/internal/simd"
)

func (c backend) Random(dst prim.View, draw prim.Draw) {
	dtype := dst.DType
	wordsEach := 1
	if draw.Distribution == prim.Bits ||
		dtype == prim.Float64 && draw.Distribution != prim.Bernoulli {
		wordsEach = 2
	}
	parallel.For(dst.Numel, costlyGrain, func(lo, hi int) {
		n, out := hi-lo, address(dst, lo)
		blocks := parallel.Chunks(n*wordsEach, 4)
		scratch := parallel.Borrow(4 * blocks)
		defer scratch.Return()
		words := slice[uint32](pointer(scratch.Data), 4*blocks)
		if block := draw.Block + uint64(lo/4*wordsEach); wordsEach == 2 {
			simd.RandomWords(words, draw.Key, block)
		} else {
			simd.RandomUniform(scratch.Data, draw.Key, block)
		}
		switch {
		case draw.Distribution == prim.Bits:
			bits := slice[int64](out, n)
			for i, pair := range slice[[2]uint32](pointer(words), n) {
				bits[i] = int64((uint64(pair[0]) | uint64(pair[1])<<32) >> 1)
			}
		case wordsEach == 2:
			units := slice[float64](pointer(words), 2*blocks)
			for i := range units {
				units[i] = float64(wideWord(words, i)>>11) * 0x1p-53
			}
			distribute(slice[float64](out, n), units, draw)
		default:
			units := scratch.Data
			switch dtype {
			case prim.Float32:
				distributeFloat32(slice[float32](out, n), units, draw)
			case prim.Float64:
				distribute(slice[float64](out, n), units, draw)
			case prim.Float16, prim.BFloat16:
				distributeFloat32(units[:n], units, draw)
				narrow(dtype, out, units[:n])
			default:
				panic(noKernel(dtype))
			}
		}
	})
}

func wideWord(words []uint32, i int) uint64 { return uint64(words[2*i]) | uint64(words[2*i+1])<<32 }

// distribute turns an even number of units in [0, 1) into values of the draw's distribution.
func distribute[U constraints.Float](dst []float64, units []U, draw prim.Draw) {
	a, b := draw.A, draw.B
	switch draw.Distribution {
	case prim.Uniform:
		for i := range dst {
			dst[i] = a + float64((b-a)*float64(units[i])) // the conversion forbids a fused multiply-add, which only some processors have
		}
	case prim.Bernoulli:
		values, chance := [2]float64{0, b}, U(float32(draw.A))
		for i, u := range units[:len(dst)] {
			dst[i] = values[oneIf(u < chance)&1]
		}
	case prim.Normal:
		for i := 0; i < len(dst); i += 2 {
			radius := b * math.Sqrt(-2*math.Log(1-float64(units[i])))
			sin, cos := math.Sincos(2 * math.Pi * float64(units[i+1]))
			dst[i] = a + radius*cos
			if i+1 < len(dst) {
				dst[i+1] = a + radius*sin
			}
		}
	default:
		panic(noKernel(draw.Distribution))
	}
}

// distributeFloat32 is distribute with SIMD. It changes the units, which dst may be the start of.
func distributeFloat32(dst, units []float32, draw prim.Draw) {
	a, b := float32(draw.A), float32(draw.B)
	switch draw.Distribution {
	case prim.Uniform:
		simd.MulScalar(dst, units, b-a)
		simd.AddScalar(dst, dst, a)
	case prim.Bernoulli:
		simd.Below(dst, units, a, b)
	case prim.Normal:
		scratch := parallel.Borrow(len(units))
		defer scratch.Return()
		turns := scratch.Data
		for i := 1; i < len(units); i += 2 {
			turns[i-1], turns[i], units[i] = units[i], units[i]-0.25, units[i-1] // a sine is a cosine a quarter turn late
		}
		simd.BoxMuller(dst, units, turns)
		simd.ScaleShift(dst, dst, b, a)
	default:
		panic(noKernel(draw.Distribution))
	}
}
