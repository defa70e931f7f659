// Package jpeg decodes baseline and progressive JPEG (ITU T.81) to the same samples as libjpeg.
//
// The standard allows decoders to round differently, and image/jpeg does. That is invisible,
// but it changes a model's outputs. image/jpeg also refuses some valid files, such as
// progressive ones with subsampling and restart markers.
package jpeg

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

// An Image has one component (grey), three or four.
type Image struct {
	Width, Height int
	Planes        []Plane
	YCbCr         bool // the first three planes; otherwise they are RGB or inverted CMY
}

// A Plane is one component. Each sample covers ScaleX by ScaleY pixels.
type Plane struct {
	Samples                []uint8
	Stride, ScaleX, ScaleY int
}

const (
	markerBaseline     = 0xc0
	markerExtended     = 0xc1
	markerProgressive  = 0xc2
	markerHuffman      = 0xc4
	markerLastFrame    = 0xcf
	markerFirstRestart = 0xd0
	markerStart        = 0xd8
	markerEnd          = 0xd9
	markerScan         = 0xda
	markerQuantization = 0xdb
	markerInterval     = 0xdd
	markerJFIF         = 0xe0
	markerAdobe        = 0xee
)

// maxScans bounds the work: a scan of a few bytes can visit every block. Encoders write ten.
const maxScans = 256

// A block has the coefficients of 8 x 8 samples, row by row.
type block [64]int16

type component struct {
	id, tableIndex byte
	across, down   int // blocks in one unit of an interleaved scan
	blocks         []block
	stride         int        // blocks in a row
	steps          *[64]int32 // the quantization table at the time of its first scan
}

type decoder struct {
	rest                   []byte
	width, height          int
	components             []*component
	maxAcross, maxDown     int
	progressive            bool
	quantization           [4]*[64]int32
	huffman                [2][4]*huffmanTable // for DC and for AC
	restartInterval, scans int
	jfif                   bool
	adobe                  []byte
}

func damaged(part string) error { return fmt.Errorf("its %s is damaged", part) }

// Size reads no further than the frame header.
func Size(file []byte) (width, height int, err error) {
	d := decoder{rest: file}
	for d.components == nil && err == nil {
		err = d.readSegment()
	}
	return d.width, d.height, err
}

// Decode allocates what the header asks for, so check [Size] first.
func Decode(file []byte) (*Image, error) {
	d := decoder{rest: file}
	var err error
	for err == nil {
		err = d.readSegment()
	}
	// Only a progressive file needs its end marker to show that no scan is missing.
	if !errors.Is(err, errEnd) && (!errors.Is(err, io.EOF) || d.progressive || d.scans == 0) {
		return nil, err
	}
	if d.scans == 0 {
		return nil, io.ErrUnexpectedEOF
	}
	m := &Image{Width: d.width, Height: d.height, YCbCr: d.isYCbCr()}
	for _, c := range d.components {
		if c.steps == nil {
			return nil, io.ErrUnexpectedEOF
		}
		plane := Plane{c.samples(), 8 * c.stride, d.maxAcross / c.across, d.maxDown / c.down}
		m.Planes, c.blocks = append(m.Planes, plane), nil
	}
	return m, nil
}

func (d *decoder) isYCbCr() bool {
	const transformAt = 11
	switch c := d.components; {
	case len(c) == 3 && d.jfif:
		return true
	case len(c) > 1 && len(d.adobe) > transformAt:
		return d.adobe[transformAt] != 0
	default:
		return len(c) == 3 && string([]byte{c[0].id, c[1].id, c[2].id}) != "RGB"
	}
}

var errEnd = errors.New("it ends before any image")

// nextMarker passes over padding, which some encoders leave.
func (d *decoder) nextMarker() (byte, error) {
	for ; len(d.rest) >= 2; d.rest = d.rest[1:] {
		if marker := d.rest[1]; d.rest[0] == 0xff && marker != 0 && marker != 0xff {
			d.rest = d.rest[2:]
			return marker, nil
		}
	}
	return 0, io.EOF
}

func (d *decoder) readSegment() error {
	marker, err := d.nextMarker()
	switch {
	case err != nil:
		return err
	case marker == markerEnd:
		return errEnd
	case marker >= markerFirstRestart && marker <= markerStart: // these have no body
		return nil
	case len(d.rest) < 2 || len(d.rest) < uint16At(d.rest):
		return io.ErrUnexpectedEOF
	}
	end := max(2, uint16At(d.rest))
	body := d.rest[2:end]
	d.rest = d.rest[end:]
	switch {
	case marker == markerBaseline || marker == markerExtended || marker == markerProgressive:
		d.progressive = marker == markerProgressive
		return d.readFrame(body)
	case marker == markerHuffman:
		return d.readHuffmanTables(body)
	case marker > markerBaseline && marker <= markerLastFrame:
		return errors.New("lossless, hierarchical and arithmetic coding are not supported")
	case marker == markerQuantization:
		return d.readQuantizationTables(body)
	case marker == markerScan:
		return d.readScan(body)
	case marker == markerInterval && len(body) == 2:
		d.restartInterval = uint16At(body)
	case marker == markerJFIF && bytes.HasPrefix(body, []byte("JFIF\x00")):
		d.jfif = true
	case marker == markerAdobe && bytes.HasPrefix(body, []byte("Adobe")):
		d.adobe = body
	}
	return nil
}

func (d *decoder) readFrame(body []byte) error {
	if d.components != nil || len(body) < 9 || len(body) != 6+3*int(body[5]) {
		return damaged("frame header")
	}
	depth, count := body[0], body[5]
	if depth != 8 || count == 2 || count > 4 {
		return fmt.Errorf("%d components of %d bits are not supported", count, depth)
	}
	d.height, d.width = uint16At(body[1:]), uint16At(body[3:])
	for entry := body[6:]; len(entry) > 0; entry = entry[3:] {
		c := &component{id: entry[0], tableIndex: entry[2]}
		c.across, c.down = nibbles(entry[1])
		if min(c.across, c.down) < 1 || max(c.across, c.down) > 4 || c.tableIndex > 3 {
			return damaged("frame header")
		}
		d.components = append(d.components, c)
		d.maxAcross, d.maxDown = max(d.maxAcross, c.across), max(d.maxDown, c.down)
	}
	for _, c := range d.components {
		if d.maxAcross%c.across != 0 || d.maxDown%c.down != 0 {
			return errors.New("fractional subsampling is not supported")
		}
	}
	return nil
}

func (d *decoder) readQuantizationTables(body []byte) error {
	for len(body) > 0 {
		wide, index := nibbles(body[0])
		end := 1 + 64*(1+wide)
		if wide > 1 || index > 3 || len(body) < end {
			return damaged("quantization table")
		}
		steps := new([64]int32)
		for i, at := range zigzag {
			if steps[at] = int32(body[1+i]); wide == 1 {
				steps[at] = int32(uint16At(body[1+2*i:]))
			}
		}
		d.quantization[index], body = steps, body[end:]
	}
	return nil
}

// zigzag lists a block's positions in the order of the file: along the diagonals, in turn
// up and down.
var zigzag = func() (order [64]uint8) {
	i := 0
	for diagonal := range 15 {
		for step := max(0, diagonal-7); step <= min(diagonal, 7); step++ {
			row, column := step, diagonal-step
			if diagonal%2 == 0 {
				row, column = column, row
			}
			order[i] = uint8(8*row + column)
			i++
		}
	}
	return order
}()

func uint16At(b []byte) int          { return int(binary.BigEndian.Uint16(b)) }
func nibbles(b byte) (high, low int) { return int(b >> 4), int(b & 15) }
func ceilDiv(a, b int) int           { return (a + b - 1) / b }
