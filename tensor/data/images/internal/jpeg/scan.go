package jpeg

import (
	"fmt"
	"io"
	"slices"
)

// A scan carries the coefficients from first to last, in zigzag order, of some components.
// In a progressive file it carries only their bits from shift up, or refines them by that bit.
type scan struct {
	bitReader
	parts                []scanPart
	first, last, shift   int
	progressive, refines bool
	emptyBlocks          int // how many more blocks have no new coefficient
}

type scanPart struct {
	*component
	dc, ac     *huffmanTable
	previousDC int16
}

func (d *decoder) readScanHeader(body []byte) (*scan, error) {
	if len(body) < 6 || body[0] > 4 || len(body) != 4+2*int(body[0]) {
		return nil, damaged("scan header")
	}
	s, tail := &scan{last: 63, progressive: d.progressive}, body[len(body)-3:]
	if d.progressive {
		previousShift, shift := nibbles(tail[2])
		s.first, s.last, s.shift, s.refines = int(tail[0]), int(tail[1]), shift, previousShift != 0
		if s.first > s.last || s.last > 63 || s.first == 0 && s.last != 0 {
			return nil, damaged("scan header")
		}
	}
	unused := slices.Clone(d.components) // some encoders give all components one id
	for entry := body[1 : len(body)-3]; len(entry) > 0; entry = entry[2:] {
		at := slices.IndexFunc(unused, func(c *component) bool { return c.id == entry[0] })
		dc, ac := nibbles(entry[1])
		if at < 0 || max(dc, ac) > 3 {
			return nil, damaged("scan header")
		}
		part := scanPart{component: unused[at], dc: d.huffman[0][dc], ac: d.huffman[1][ac]}
		unused = slices.Delete(unused, at, at+1)
		if part.steps == nil {
			part.steps = d.quantization[part.tableIndex]
		}
		lacksDC, lacksAC := s.first == 0 && !s.refines && part.dc == nil, s.last > 0 && part.ac == nil
		if part.steps == nil || lacksDC || lacksAC {
			return nil, fmt.Errorf("scan %d uses a table that the file lacks", d.scans)
		}
		s.parts = append(s.parts, part)
	}
	return s, nil
}

func (d *decoder) readScan(header []byte) error {
	if d.scans++; d.scans > maxScans {
		return fmt.Errorf("it is past the limit of %d scans", maxScans)
	}
	s, err := d.readScanHeader(header)
	if err != nil {
		return err
	}
	columns, rows := ceilDiv(d.width, 8*d.maxAcross), ceilDiv(d.height, 8*d.maxDown)
	for _, c := range s.parts {
		if c.blocks == nil {
			c.stride = columns * c.across
			c.blocks = make([]block, c.stride*rows*c.down)
		}
	}
	if c := s.parts[0]; len(s.parts) == 1 { // then a unit is one block
		columns, rows = ceilDiv(d.width*c.across, 8*d.maxAcross), ceilDiv(d.height*c.down, 8*d.maxDown)
	}
	s.rest = d.rest
	for unit := range columns * rows {
		if d.restartInterval > 0 && unit > 0 && unit%d.restartInterval == 0 {
			if err := d.restart(s, unit/d.restartInterval-1); err != nil {
				return err
			}
		}
		if s.readUnit(unit%columns, unit/columns); s.failed() {
			if len(s.rest) < 2 {
				return io.ErrUnexpectedEOF
			}
			return damaged("pixel data")
		}
	}
	d.rest = s.rest
	return nil
}

func (d *decoder) restart(s *scan, number int) error {
	d.rest = s.rest
	if marker, err := d.nextMarker(); err != nil {
		return io.ErrUnexpectedEOF
	} else if int(marker) != markerFirstRestart+number%8 {
		return damaged("pixel data")
	}
	s.bitReader, s.emptyBlocks = bitReader{rest: d.rest}, 0
	for i := range s.parts {
		s.parts[i].previousDC = 0
	}
	return nil
}

func (s *scan) readUnit(column, row int) {
	for i := range s.parts {
		part, across, down := &s.parts[i], 1, 1
		if len(s.parts) > 1 {
			across, down = part.across, part.down
		}
		for y := range down {
			for x := range across {
				s.readBlock(part, &part.blocks[(row*down+y)*part.stride+column*across+x])
			}
		}
	}
}

func (s *scan) readBlock(part *scanPart, b *block) {
	switch {
	case s.refines && s.first == 0:
		b[0] |= int16(s.bits(1)) << s.shift
	case s.refines:
		s.refineAC(part.ac, b)
	case s.emptyBlocks > 0:
		s.emptyBlocks--
	default:
		if s.first == 0 {
			part.previousDC += s.signed(int(s.symbol(part.dc) & 15))
			b[0] = part.previousDC << s.shift
		}
		s.readAC(part.ac, b)
	}
}

// readAC reads symbols that each hold a run of zeros and the size of the value after it.
// A size of zero ends the block, except that with a run of 15 it stands for 16 zeros.
func (s *scan) readAC(table *huffmanTable, b *block) {
	for k := max(s.first, 1); k <= s.last; k++ {
		run, size := nibbles(s.symbol(table))
		if size == 0 && run < 15 {
			if s.progressive {
				s.emptyBlocks = 1<<run + s.bits(run) - 1
			}
			return
		}
		if k += run; k > s.last {
			s.invalid = s.invalid || size > 0
		} else if size > 0 {
			b[zigzag[k]] = s.signed(size) << s.shift
		}
	}
}

// refineAC places the coefficients that stop being zero with this bit.
func (s *scan) refineAC(table *huffmanTable, b *block) {
	k := s.first
	for ; s.emptyBlocks == 0 && k <= s.last; k++ {
		run, size := nibbles(s.symbol(table))
		if size == 0 && run < 15 {
			s.emptyBlocks = 1<<run + s.bits(run)
			break
		}
		value := s.signed(min(size, 1)) << s.shift
		if k = s.passZeros(b, k, run); k <= s.last {
			b[zigzag[k]] = value
		}
	}
	if s.emptyBlocks > 0 {
		s.passZeros(b, k, len(b))
		s.emptyBlocks--
	}
}

// passZeros goes from k to the zero that follows so many others. Each coefficient on the way
// that is not zero gets one more bit.
func (s *scan) passZeros(b *block, k, zeros int) int {
	for ; k <= s.last; k++ {
		switch c := &b[zigzag[k]]; {
		case *c > 0:
			*c += int16(s.bits(1)) << s.shift
		case *c < 0:
			*c -= int16(s.bits(1)) << s.shift
		case zeros == 0:
			return k
		default:
			zeros--
		}
	}
	return k
}
