package mp3

import (
	"math"
	"strconv"
	"strings"
	"sync"

	"github.com/strut/strut/tensor/data/audio/internal/bitstream"
)

// A code is a Huffman tree. Each node has two children: another node's index, or ^symbol.
type code [][2]int16

var codes = sync.OnceValue(func() map[int]code {
	all := map[int]code{}
	for number, text := range codeWords {
		words, tree := strings.Fields(text), code{}
		var grow func(depth uint64) int16
		grow = func(depth uint64) int16 {
			if word, _ := strconv.ParseUint(words[0], 16, 16); word>>8 == depth {
				words = words[1:]
				return ^int16(word & 0xff)
			}
			node := len(tree)
			tree = append(tree, [2]int16{})
			children := [2]int16{grow(depth + 1), grow(depth + 1)}
			tree[node] = children
			return int16(node)
		}
		grow(0)
		all[number] = tree
	}
	return all
})

// read returns 0 for the empty code, which serves regions of silence.
func (c code) read(b *bitstream.Reader) int {
	if c == nil {
		return 0
	}
	for node := int16(0); ; {
		if node = c[node][b.Int(1)]; node < 0 {
			return int(^node)
		}
	}
}

// read fills in the values.
func (g *granule) read(b *bitstream.Reader, h header, channel int, first *granule) {
	end := b.Position() + g.bits
	g.readScales(b, h, channel, first)
	var levels [lines + 2]float32
	g.readLevels(b, &levels, end)
	b.Skip(end - b.Position())

	rest := levels[:]
	for i, band := range g.bands {
		scale, quarters := g.scales[i], g.gain-210
		if band.window >= 0 {
			quarters -= 8 * g.windowGains[band.window]
		} else if g.emphasized {
			scale += emphasis[i]
		}
		if g.coarseScales {
			scale *= 2
		}
		gain := float32(math.Exp2(float64(quarters-2*scale) / 4))
		for j, level := range rest[:band.width] {
			g.values[band.first+j*band.step] = gain * level
		}
		rest = rest[band.width:]
	}
}

// readLevels reads pairs of lines, and then fours of lines that are at most 1, up to the bit end.
func (g *granule) readLevels(b *bitstream.Reader, levels *[lines + 2]float32, end int) {
	line, region, limit := 0, 0, 0
	for i, band := range g.bands {
		if region < 2 && i == g.regionEnds[region] {
			region++
		}
		number, extraBits := g.tables[region], 0
		if number >= 16 { // these share two codes
			number, extraBits = number&^7, extraWidths[number-16]
		}
		pairs := codes()[number]
		for limit += band.width; line < min(limit, 2*g.pairs) && b.Position() < end; line += 2 {
			pair := pairs.read(b)
			levels[line] = readLevel(b, pair>>4, extraBits)
			levels[line+1] = readLevel(b, pair&15, extraBits)
		}
	}
	for quads := codes()[32]; line < lines && b.Position() < end; line += 4 {
		var quad int
		if g.plainQuads {
			quad = 15 - b.Int(4)
		} else {
			quad = quads.read(b)
		}
		for i := range 4 {
			levels[line+i] = readLevel(b, quad>>(3-i)&1, 0)
		}
		if b.Position() > end {
			clear(levels[line:])
		}
	}
}

// readLevel reads what follows a code word for one line, and undoes the power of 3/4.
func readLevel(b *bitstream.Reader, size, extraBits int) float32 {
	if size == 0 {
		return 0
	}
	if size == 15 {
		size += b.Int(extraBits)
	}
	level := float32(size)
	if size > 1 {
		level *= float32(math.Cbrt(float64(size)))
	}
	if b.Flag() {
		return -level
	}
	return level
}

// joinStereo turns a sum and a difference, or one signal and a direction, into left and right.
func joinStereo(h header, left, right *granule) {
	if !h.midSide && !h.intensity {
		return
	}
	var heard [3]bool // by window: whether the right channel has a line in this band or above
	for i := len(right.bands) - 1; i >= 0; i-- {
		band := right.bands[i]
		window := max(0, band.window)
		heard[window] = heard[window] || band.window < 0 && (heard[1] || heard[2])
		for j := range band.width {
			heard[window] = heard[window] || right.values[band.first+j*band.step] != 0
		}
		toLeft, toRight, hasDirection := right.direction(h, i)
		for j := range band.width {
			l, r := &left.values[band.first+j*band.step], &right.values[band.first+j*band.step]
			if hasDirection && !heard[window] {
				*l, *r = *l*float32(toLeft), *l*float32(toRight)
			} else if h.midSide {
				*l, *r = (*l+*r)/math.Sqrt2, (*l-*r)/math.Sqrt2
			}
		}
	}
}

// direction returns the gains of intensity stereo, which the right channel's scale factors hold.
func (g *granule) direction(h header, band int) (left, right float64, ok bool) {
	if !h.intensity {
		return 0, 0, false
	}
	if step := g.bands[band].step; band >= len(g.bands)-step {
		band -= step // the top band has no scale factor of its own
	}
	position := g.scales[band]
	if h.isMPEG1() {
		sin, cos := math.Sincos(float64(position) * math.Pi / 12)
		return sin / (sin + cos), cos / (sin + cos), position < 7
	}
	left, right = 1, math.Exp2(-float64((position+1)/2*(1+g.scaleCode%2))/4)
	if position%2 == 1 {
		left, right = right, left
	}
	return left, right, position == 0 || position != g.maxScales[band]
}
