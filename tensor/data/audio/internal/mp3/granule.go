package mp3

import (
	"bytes"
	"cmp"

	"github.com/strut/strut/tensor/data/audio/internal/bitstream"
)

// The kinds of block. A short block has three windows, each with a third of the lines.
const longBlock, startBlock, shortBlock, stopBlock = 0, 1, 2, 3

// A granule is 576 lines of one channel.
type granule struct {
	bits, pairs int // the size of its data, and how many pairs of lines may be above 1
	gain        int
	windowGains [3]int
	block       int
	longLines   int // those below the short windows
	bands       []band

	scaleCode    int // gives the widths of the scale factors
	reusesScales [4]bool
	coarseScales bool
	emphasized   bool
	regionEnds   [2]int // in bands
	tables       [3]int // a Huffman code for each region
	plainQuads   bool

	scales, maxScales [39]int // by band
	values            [lines]float32
}

// A band is a run of lines with one scale factor, in the order of the file.
type band struct {
	first, width, step int // its places among a granule's values
	window             int // or -1 in a long block
}

// readSettings reads what the standard calls side information. back is how many bytes before this
// frame's own data that of its granules begins.
func readSettings(h header, data []byte) (back int, granules *[2][2]granule, err error) {
	b := &bitstream.Reader{Source: bytes.NewReader(data)}
	granules = new([2][2]granule)
	if h.isMPEG1() {
		back = b.Int(9)
		b.Skip(7 - 2*h.channels)
		for i := range 4 * h.channels {
			granules[1][i/4].reusesScales[i%4] = b.Flag()
		}
	} else {
		back = b.Int(8)
		b.Skip(h.channels)
	}
	for i := range h.granules {
		for c := range h.channels {
			err = cmp.Or(err, granules[i][c].readSettings(b, h))
		}
	}
	return back, granules, err
}

func (g *granule) readSettings(b *bitstream.Reader, h header) error {
	g.bits, g.pairs, g.gain = b.Int(12), b.Int(9), b.Int(8)
	g.scaleCode = b.Int([]int{9, 4}[h.granules-1])
	edges := bandEdges[h.rate]
	g.longLines = lines
	if b.Flag() {
		g.block, g.regionEnds = b.Int(2), [2]int{8, lines}
		if isMixed := b.Flag(); g.block == shortBlock && isMixed {
			g.longLines = 3 * edges.short[3]
		} else if g.block == shortBlock {
			g.longLines, g.regionEnds[0] = 0, 9
		}
		g.tables = [3]int{b.Int(5), b.Int(5)}
		g.windowGains = [3]int{b.Int(3), b.Int(3), b.Int(3)}
	} else {
		g.tables = [3]int{b.Int(5), b.Int(5), b.Int(5)}
		g.regionEnds[0] = b.Int(4) + 1
		g.regionEnds[1] = g.regionEnds[0] + b.Int(3) + 1
	}
	g.emphasized = h.isMPEG1() && b.Flag()
	g.coarseScales, g.plainQuads = b.Flag(), b.Flag()
	g.bands = edges.bands(g.longLines)
	if 2*g.pairs > lines {
		return errFrame
	}
	return nil
}

type edges struct{ long, short []int }

func (e edges) bands(longLines int) []band {
	bands := make([]band, 0, 39)
	for i := 0; e.long[i] < longLines; i++ {
		bands = append(bands, band{e.long[i], e.long[i+1] - e.long[i], 1, -1})
	}
	for i, first := range e.short[:13] {
		for window := 0; window < 3 && 3*first >= longLines; window++ {
			bands = append(bands, band{3*first + window, e.short[i+1] - first, 3, window})
		}
	}
	return bands
}

// readScales reads the scale factors, which come in four groups of equal width. The second granule
// of a frame may reuse groups of the first.
func (g *granule) readScales(b *bitstream.Reader, h header, channel int, first *granule) {
	layout, widths := g.scaleWidths(h, channel)
	kind := 0
	if g.block == shortBlock {
		kind = 1 + min(1, g.longLines)
	}
	i := 0
	for group, count := range groupSizes[layout][kind] {
		for range count {
			g.maxScales[i] = 1<<widths[group] - 1
			if g.reusesScales[group] && kind == 0 {
				g.scales[i] = first.scales[i]
			} else {
				g.scales[i] = b.Int(widths[group])
			}
			i++
		}
	}
}

// scaleWidths returns a row of groupSizes, and the bits of a scale factor in each group.
func (g *granule) scaleWidths(h header, channel int) (layout int, widths [4]int) {
	code := g.scaleCode
	if h.isMPEG1() {
		low, high := lowScaleWidths[code], highScaleWidths[code]
		return 0, [4]int{low, low, high, high}
	}
	if h.intensity && channel == 1 {
		switch code /= 2; {
		case code < 180:
			return 4, [4]int{code / 36, code / 6 % 6, code % 6}
		case code < 244:
			return 5, [4]int{(code - 180) / 16, (code - 180) / 4 % 4, code % 4}
		}
		return 6, [4]int{(code - 244) / 3, (code - 244) % 3}
	}
	switch {
	case code < 400:
		return 1, [4]int{code / 80, code / 16 % 5, code / 4 % 4, code % 4}
	case code < 500:
		return 2, [4]int{(code - 400) / 20, code / 4 % 5, code % 4}
	}
	g.emphasized = true
	return 3, [4]int{(code - 500) / 3, (code - 500) % 3}
}
