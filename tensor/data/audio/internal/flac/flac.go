// Package flac decodes the format of RFC 9639.
package flac

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"math"
	"math/bits"
	"slices"

	"github.com/strut/strut/tensor/data/audio/internal/bitstream"
	"github.com/strut/strut/tensor/data/audio/internal/tags"
)

// A Decoder reads a frame at a time.
type Decoder struct {
	source       checksummed
	bits         bitstream.Reader
	rate, depth  int
	length, done int64
	channels     [][]int64
	mono         []float32
}

// checksummed keeps the CRC-16 of the bytes read, which is zero after a whole frame.
type checksummed struct {
	r   *bufio.Reader
	sum uint16
}

var crcTable = func() (table [256]uint16) {
	for i := range table {
		sum := uint16(i) << 8
		for range 8 {
			sum = sum<<1 ^ sum>>15*0x8005
		}
		table[i] = sum
	}
	return table
}()

func (c *checksummed) ReadByte() (byte, error) {
	b, err := c.r.ReadByte()
	c.sum = c.sum<<8 ^ crcTable[byte(c.sum>>8)^b]
	return b, err
}

// Open reads the metadata.
func Open(r *bufio.Reader) (*Decoder, error) {
	d := &Decoder{source: checksummed{r: r}}
	b := &d.bits
	b.Source = &d.source
	b.Skip(32)
	last := b.Flag()
	if b.Int(7) != 0 || b.Int(24) != 34 {
		return nil, cmp.Or(b.Err, errors.New("the first block does not describe the stream"))
	}
	b.Skip(80) // the sizes of blocks and frames
	d.rate, d.channels, d.depth = b.Int(20), make([][]int64, b.Int(3)+1), b.Int(5)+1
	d.length = int64(b.Int(18))<<18 | int64(b.Int(18))
	b.Skip(128) // an MD5 sum
	for !last && b.Err == nil {
		last = b.Flag()
		b.Skip(7)
		b.Skip(8 * b.Int(24))
	}
	return d, b.Err
}

// Header returns the rate and the number of samples, or 0 if the file does not say.
func (d *Decoder) Header() (rate int, length int64) { return d.rate, d.length }

// Next returns the mean of the channels, or nil at the end.
func (d *Decoder) Next() ([]float32, error) {
	if err := tags.Skip(d.source.r); err != nil {
		return nil, err
	}
	start, err := d.source.r.Peek(2)
	isFrame := err == nil && start[0] == 0xff && start[1]>>1 == 0x7c
	isComplete := d.length > 0 && d.done >= d.length
	switch {
	case !isFrame && isComplete, len(start) == 0 && errors.Is(err, io.EOF):
		return nil, nil
	case !isFrame:
		return nil, cmp.Or(err, errors.New("a frame is damaged: its start is missing"))
	}
	d.source.sum = 0
	err = d.readFrame()
	d.done += int64(len(d.mono))
	return d.mono, cmp.Or(d.bits.Err, err)
}

// The ways to store two channels as one of them, or their mean, and their difference.
const leftSide, sideRight, midSide = 8, 9, 10

func (d *Decoder) readFrame() error {
	size, layout, err := d.readFrameHeader()
	if err != nil {
		return err
	}
	for i := range d.channels {
		depth := d.depth
		if isSide := layout >= leftSide && (i == 0) == (layout == sideRight); isSide {
			depth++
		}
		d.channels[i] = slices.Grow(d.channels[i][:0], size)[:size]
		if err := readSubframe(&d.bits, d.channels[i], depth); err != nil {
			return err
		}
	}
	d.bits.Align()
	d.bits.Skip(16)
	if d.source.sum != 0 {
		return errors.New("a frame is damaged: its checksum is wrong")
	}
	scale := math.Ldexp(1/float64(len(d.channels)), 1-d.depth)
	d.mono = d.mono[:0]
	for i := range size {
		d.mono = append(d.mono, float32(scale*float64(d.sumOfChannels(layout, i))))
	}
	return nil
}

func (d *Decoder) sumOfChannels(layout, i int) (sum int64) {
	switch layout {
	case leftSide:
		return 2*d.channels[0][i] - d.channels[1][i]
	case sideRight:
		return d.channels[0][i] + 2*d.channels[1][i]
	case midSide:
		return 2*d.channels[0][i] + d.channels[1][i]&1
	}
	for _, channel := range d.channels {
		sum += channel[i]
	}
	return sum
}

func (d *Decoder) readFrameHeader() (size, layout int, err error) {
	b := &d.bits
	b.Skip(16)
	sizeCode, rateCode, layout := b.Int(4), b.Int(4), b.Int(4)
	depth := [8]int{d.depth, 8, 12, 0, 16, 20, 24, 32}[b.Int(3)]
	b.Skip(1)
	b.Skip(8 * (bits.LeadingZeros8(^uint8(b.Int(8))) - 1)) // the frame's number, in UTF-8
	switch sizeCode {
	case 1:
		size = 192
	case 2, 3, 4, 5:
		size = 144 << sizeCode
	case 6, 7:
		size = b.Int(8*(sizeCode-5)) + 1
	default:
		size = 1 << sizeCode
	}
	b.Skip([16]int{12: 8, 13: 16, 14: 16}[rateCode])
	b.Skip(8) // a checksum of the header, which that of the frame covers
	channels := layout + 1
	if layout >= leftSide {
		channels = 2
	}
	if sizeCode == 0 || layout > midSide || channels != len(d.channels) || depth != d.depth {
		return 0, 0, errors.New("a frame is damaged: its header disagrees with the stream's")
	}
	return size, layout, nil
}
