package mp3

import (
	"math"
	"sync"

	"gonum.org/v1/gonum/blas/gonum"
)

const subbands, slots = 32, 18

// synthesis turns lines into 18 time slots of 32 subbands, and those into samples. The channels are
// mixed between the two steps, which halves the work of the second.
type synthesis struct {
	overlap [subbands][slots]float32
	history [16][2 * subbands]float32 // of the latest slots, as a ring
	newest  int
}

type filterBanks struct {
	blocks    [4][2 * slots][slots]float32 // an inverse MDCT and its window, by the kind of block
	cosines   [2 * subbands][subbands]float32
	window    [512]float32
	antialias [8]struct{ cos, sin float32 }
}

var banks = sync.OnceValue(func() *filterBanks {
	f := new(filterBanks)
	mdct := func(n, i, k int) float64 {
		return math.Cos(math.Pi / float64(2*n) * float64((2*i+1+n/2)*(2*k+1)))
	}
	for i := range 2 * slots {
		for k := range slots {
			f.blocks[longBlock][i][k] = float32(sine(36, i) * mdct(36, i, k))
			f.blocks[startBlock][i][k] = float32(startWindow(i) * mdct(36, i, k))
			f.blocks[stopBlock][i][k] = float32(startWindow(35-i) * mdct(36, i, k))
			if at := i - 6 - 6*(k%3); 0 <= at && at < 12 {
				f.blocks[shortBlock][i][k] = float32(sine(12, at) * mdct(12, at, k/3))
			}
		}
	}
	for i := range f.cosines {
		for k := range subbands {
			f.cosines[i][k] = float32(math.Cos(float64((16+i)*(2*k+1)) * math.Pi / 64))
		}
	}
	for i := range f.window {
		f.window[i] = halfWindow[min(i, 512-i)] / 65536
		if i > 256 && i%64 != 0 {
			f.window[i] *= -1
		}
	}
	for i, slope := range []float64{-0.6, -0.535, -0.33, -0.185, -0.095, -0.041, -0.0142, -0.0037} {
		sin, cos := math.Sincos(math.Atan(slope))
		f.antialias[i].cos, f.antialias[i].sin = float32(cos), float32(sin)
	}
	return f
})

func sine(n, i int) float64 { return math.Sin(math.Pi / float64(n) * (float64(i) + 0.5)) }

// startWindow rises as a long window does, and falls as a short one.
func startWindow(i int) float64 {
	switch {
	case i < 18:
		return sine(36, i)
	case i < 24:
		return 1
	case i < 30:
		return sine(12, i-18)
	}
	return 0
}

func dot(a, b []float32) float32 { return gonum.Implementation{}.Sdot(len(a), a, 1, b, 1) }

func (s *synthesis) appendSamples(samples []float32, channels []granule) []float32 {
	f := banks()
	var blocks [subbands][2 * slots]float32
	for i := range channels {
		f.addBlocks(&blocks, &channels[i])
	}
	for slot := range slots {
		var values [subbands]float32
		for band := range values {
			values[band] = (blocks[band][slot] + s.overlap[band][slot]) / float32(len(channels))
			s.overlap[band][slot] = blocks[band][slots+slot]
			if band&slot&1 == 1 { // odd subbands are mirrored in frequency
				values[band] *= -1
			}
		}
		s.newest = (s.newest + 15) % 16
		for i := range f.cosines {
			s.history[s.newest][i] = dot(f.cosines[i][:], values[:])
		}
		var out [subbands]float32
		for age := range 16 {
			past, window := s.history[(s.newest+age)%16][age%2*subbands:], f.window[age*subbands:]
			for i := range out {
				out[i] += past[i] * window[i]
			}
		}
		samples = append(samples, out[:]...)
	}
	return samples
}

func (f *filterBanks) addBlocks(blocks *[subbands][2 * slots]float32, g *granule) {
	for edge := slots; edge < g.longLines; edge += slots {
		for i, turn := range f.antialias {
			a, b := &g.values[edge-1-i], &g.values[edge+i]
			*a, *b = *a*turn.cos-*b*turn.sin, *b*turn.cos+*a*turn.sin
		}
	}
	for band := range blocks {
		kind, values := g.block, g.values[band*slots:][:slots]
		if kind == shortBlock && band*slots < g.longLines {
			kind = longBlock
		}
		if [slots]float32(values) == [slots]float32{} {
			continue
		}
		for i := range blocks[band] {
			blocks[band][i] += dot(f.blocks[kind][i][:], values)
		}
	}
}
