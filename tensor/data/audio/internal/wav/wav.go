// Package wav decodes RIFF and RF64 files of uncompressed samples.
package wav

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
)

var le = binary.LittleEndian

// A Decoder reads the data chunk.
type Decoder struct {
	r                     io.Reader
	rate, channels, width int // width is in bytes
	sample                func([]byte) float64
	size                  int64 // of the data, or 0 if it runs to the end of the file
	raw                   []byte
	mono                  []float32
}

// Open reads all chunks before the samples.
func Open(r io.Reader) (*Decoder, error) {
	var head [40]byte
	if _, err := io.ReadFull(r, head[:12]); err != nil {
		return nil, err
	}
	if string(head[8:12]) != "WAVE" {
		return nil, fmt.Errorf("this RIFF file holds %q, not sound", head[8:12])
	}
	d := &Decoder{r: r}
	rest := int64(le.Uint32(head[4:])) - 4
	var longSize int64
	for {
		if _, err := io.ReadFull(r, head[:8]); err != nil {
			return nil, err
		}
		name, size := string(head[:4]), int64(le.Uint32(head[4:]))
		rest -= 8
		if name == "data" {
			return d, d.begin(size, longSize, rest)
		}
		body := head[:min(size, int64(len(head)))]
		if _, err := io.ReadFull(r, body); err != nil {
			return nil, err
		}
		size += size % 2 // chunks start at even places
		rest -= size
		if _, err := io.CopyN(io.Discard, r, size-int64(len(body))); err != nil {
			return nil, err
		}
		if name == "ds64" && len(body) >= 16 {
			longSize = max(0, int64(le.Uint64(body[8:])))
		} else if name == "fmt " {
			if err := d.readFormat(body); err != nil {
				return nil, err
			}
		}
	}
}

// isPlaceholder reports whether size is one that programs write to a pipe, where they cannot go
// back to put in the real one: about 2 or 4 GiB.
func isPlaceholder(size int64) bool {
	return 0x7fff0000 <= size && size <= 0x80000100 || size >= 0xffff0000
}

// begin takes the data chunk's size, that from an RF64 header, and what the file's size leaves.
func (d *Decoder) begin(size, longSize, rest int64) error {
	if d.sample == nil {
		return errors.New("there is no fmt chunk before the samples")
	}
	neverFilledIn := size == 0 && (rest <= 0 || isPlaceholder(rest))
	if longSize > 0 || !isPlaceholder(size) && !neverFilledIn {
		d.size = cmp.Or(longSize, size)
		d.r = io.LimitReader(d.r, d.size)
	}
	frame := d.channels * d.width
	d.mono = make([]float32, max(1, 1<<15/frame))
	d.raw = make([]byte, len(d.mono)*frame)
	return nil
}

const integers, floats, aLaw, muLaw, extensible = 1, 3, 6, 7, 0xfffe

func (d *Decoder) readFormat(body []byte) error {
	if len(body) < 16 {
		return fmt.Errorf("the fmt chunk has %d bytes, not 16 or more", len(body))
	}
	code, frame, bits := le.Uint16(body), int(le.Uint16(body[12:])), int(le.Uint16(body[14:]))
	if code == extensible && len(body) >= 26 {
		code = le.Uint16(body[24:])
	}
	d.channels, d.rate, d.width = int(le.Uint16(body[2:])), int(le.Uint32(body[4:])), (bits+7)/8
	d.sample = encodings[[2]int{int(code), d.width}]
	if d.sample == nil {
		return fmt.Errorf("the encoding %#04x with %d bits is not supported; convert it to PCM",
			code, bits)
	}
	if d.channels == 0 || frame != d.channels*d.width {
		return fmt.Errorf("%d channels of %d bits do not make frames of %d bytes",
			d.channels, bits, frame)
	}
	return nil
}

// encodings are by their code and their width in bytes.
var encodings = map[[2]int]func([]byte) float64{
	{integers, 1}: func(b []byte) float64 { return float64(b[0])/128 - 1 },
	{integers, 2}: func(b []byte) float64 { return float64(int16(le.Uint16(b))) / (1 << 15) },
	{integers, 3}: func(b []byte) float64 {
		return float64(int32(int8(b[2]))<<16|int32(le.Uint16(b))) / (1 << 23)
	},
	{integers, 4}: func(b []byte) float64 { return float64(int32(le.Uint32(b))) / (1 << 31) },
	{floats, 4}:   func(b []byte) float64 { return float64(math.Float32frombits(le.Uint32(b))) },
	{floats, 8}:   func(b []byte) float64 { return math.Float64frombits(le.Uint64(b)) },
	// The two laws of telephones hold a sign, three bits of exponent and four of mantissa.
	{aLaw, 1}: func(b []byte) float64 {
		code := int(b[0] ^ 0x55)
		size := code&15<<4 + 8
		if exponent := code >> 4 & 7; exponent > 0 {
			size = (size + 256) << (exponent - 1)
		}
		return float64((code>>7*2-1)*size) / (1 << 15)
	},
	{muLaw, 1}: func(b []byte) float64 {
		code := int(^b[0])
		size := (code&15<<3+132)<<(code>>4&7) - 132
		return float64((1-code>>7*2)*size) / (1 << 15)
	},
}

// Header returns the rate and the number of samples, or 0 if the file does not say.
func (d *Decoder) Header() (rate int, length int64) {
	return d.rate, d.size / int64(d.channels*d.width)
}

// Next returns the mean of the channels, or nil at the end.
func (d *Decoder) Next() ([]float32, error) {
	count := 0
	for count < len(d.raw) { // io.ReadFull would hide a source's own ErrUnexpectedEOF
		n, err := d.r.Read(d.raw[count:])
		count += n
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
	}
	raw, mono := d.raw, d.mono[:count/(d.channels*d.width)]
	if len(mono) == 0 {
		return nil, nil
	}
	for i := range mono {
		sum := 0.0
		for range d.channels {
			sum, raw = sum+d.sample(raw), raw[d.width:]
		}
		if math.IsNaN(sum) || math.Abs(sum) > 1e30 {
			return nil, fmt.Errorf("a sample is %g", sum)
		}
		mono[i] = float32(sum / float64(d.channels))
	}
	return mono, nil
}
