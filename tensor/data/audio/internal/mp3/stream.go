// Package mp3 decodes Layer III of MPEG-1, MPEG-2 and MPEG-2.5.
//
// A stream is a row of frames (stream.go). A frame has one or two granules, each with 576
// frequency lines for each channel. Their settings (granule.go) say how to read the lines
// (spectrum.go), which two banks of filters turn into samples (synthesis.go).
package mp3

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"

	"github.com/strut/strut/tensor/data/audio/internal/bitstream"
	"github.com/strut/strut/tensor/data/audio/internal/tags"
)

// ErrNoFrames says that the data is no MP3.
var ErrNoFrames = errors.New("there are no frames")

const (
	lines        = 576
	maxFrame     = 1441    // bytes
	maxReservoir = 511     // how far before its frame a granule's data may begin
	maxLeadIn    = 1 << 16 // bytes before the first frame
	filterDelay  = 529     // samples
)

type header struct {
	rate, channels, granules int
	size                     int // of the frame
	settingsStart, dataStart int
	midSide, intensity       bool // the two kinds of joint stereo
}

func (h header) isMPEG1() bool { return h.granules == 2 }

// parseHeader returns the zero header unless data starts with one.
func parseHeader(data []byte) (h header) {
	if len(data) < 4 || data[0] != 0xff || data[1]&0xe6 != 0xe2 {
		return header{}
	}
	version, mode := data[1]>>3&3, data[3]>>6
	h.rate = [4]int{44100, 48000, 32000}[data[2]>>2&3] / [4]int{4, 1, 2, 1}[version]
	h.granules = [4]int{1, 0, 1, 2}[version]
	if h.rate == 0 || h.granules == 0 || kilobits[h.granules-1][data[2]>>4] == 0 {
		return header{}
	}
	h.size = 72_000*h.granules*kilobits[h.granules-1][data[2]>>4]/h.rate + int(data[2]>>1&1)
	h.channels = [4]int{2, 2, 2, 1}[mode]
	h.midSide, h.intensity = mode == 1 && data[3]&0x20 != 0, mode == 1 && data[3]&0x10 != 0
	h.settingsStart = 6 - 2*int(data[1]&1) // after a checksum, if there is one
	h.dataStart = h.settingsStart + [2][2]int{{9, 17}, {17, 32}}[h.granules-1][h.channels-1]
	return h
}

// A Decoder reads a frame at a time.
type Decoder struct {
	r    *bufio.Reader
	rate int
	// The encoder's first frame may say how many samples the frames hold, and which of them are
	// the sound, without the silence that encoding adds at both ends.
	total, first, end int64
	done              int64

	reservoir []byte
	synthesis synthesis
	mono      []float32
}

// Open finds the first frame. r's buffer must hold 8 KiB.
func Open(r *bufio.Reader) (*Decoder, error) {
	d := &Decoder{r: r}
	for range maxLeadIn {
		data, err := d.peek()
		if err != nil {
			return nil, err
		}
		if startsFrames(data) {
			h := parseHeader(data)
			d.rate = h.rate
			if d.readSummary(h, data[min(h.dataStart-h.settingsStart+4, h.size):h.size]) {
				_, err = r.Discard(h.size)
			}
			return d, err
		}
		if _, err := r.Discard(1); err != nil {
			break
		}
	}
	return nil, ErrNoFrames
}

// peek returns enough bytes for four frames, or all that are left.
func (d *Decoder) peek() ([]byte, error) {
	data, err := d.r.Peek(4 * maxFrame)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return data, err
}

// startsFrames asks for several frames in a row, since any data has what looks like one header.
func startsFrames(data []byte) bool {
	rate := parseHeader(data).rate
	for count := range 3 {
		h := parseHeader(data)
		if h.size == 0 || h.rate != rate || h.size > len(data) {
			return count > 0 && len(data) == 0
		}
		data = data[h.size:]
	}
	return true
}

// readSummary reports whether a frame holds a description of the stream in place of sound.
func (d *Decoder) readSummary(h header, data []byte) bool {
	if len(data) < 12 || string(data[:4]) != "Xing" && string(data[:4]) != "Info" {
		return false
	}
	fields, next := data[7], 8
	if fields&1 != 0 {
		d.total = int64(binary.BigEndian.Uint32(data[8:])) * int64(h.granules*lines)
	}
	for field, size := range []int{4, 4, 100, 4} {
		next += size * int(fields>>field&1)
	}
	d.end = d.total
	if len(data) >= next+24 && data[next] == 'L' { // LAME, or FFmpeg's Lavf and Lavc
		b := bitstream.Reader{Source: bytes.NewReader(data[next+21:])}
		d.first = int64(b.Int(12)) + filterDelay
		d.end = min(d.total, d.total-int64(b.Int(12))+filterDelay)
	}
	return true
}

// Header returns the rate and the least number of samples, or 0 if the file does not say.
func (d *Decoder) Header() (rate int, length int64) {
	// Some encoders count the first frame too.
	return d.rate, max(0, d.end-d.first-2*lines)
}

// Next returns the mean of the channels, or nil at the end.
func (d *Decoder) Next() ([]float32, error) {
	frame, err := d.nextFrame()
	if frame == nil {
		return nil, err
	}
	if err := d.decode(frame); err != nil {
		return nil, err
	}
	kept := d.mono[:0]
	for _, sample := range d.mono {
		if d.done >= d.first && (d.done < d.end || d.done >= d.total) {
			kept = append(kept, sample)
		}
		d.done++
	}
	return kept, nil
}

// nextFrame passes over tags and zeros. Other bytes may follow the last frame, but between frames
// they mean that sound was lost.
func (d *Decoder) nextFrame() ([]byte, error) {
	for skippedData := false; ; {
		if !skippedData {
			if err := tags.Skip(d.r); err != nil {
				return nil, err
			}
		}
		data, err := d.peek()
		if len(data) == 0 || err != nil {
			return nil, err
		}
		switch h := parseHeader(data); {
		case skippedData && startsFrames(data):
			return nil, errors.New("the file is damaged: other data stands between two frames")
		case skippedData || h.size == 0:
			skippedData = skippedData || data[0] != 0
		case h.size > len(data): // a recording of a broadcast stops anywhere
			return nil, nil
		case h.rate != d.rate:
			return nil, errors.New("the sampling rate changes")
		default:
			_, err := d.r.Discard(h.size)
			return data[:h.size], err
		}
		if _, err := d.r.Discard(1); err != nil {
			return nil, err
		}
	}
}

var errFrame = errors.New("a frame is damaged: it has impossible settings")

func (d *Decoder) decode(frame []byte) error {
	h := parseHeader(frame)
	if h.dataStart > len(frame) {
		return errFrame
	}
	back, granules, err := readSettings(h, frame[h.settingsStart:h.dataStart])
	if err != nil {
		return err
	}
	d.reservoir = d.reservoir[max(0, len(d.reservoir)-maxReservoir):]
	start := len(d.reservoir) - back
	d.reservoir = append(d.reservoir, frame[h.dataStart:]...)
	b := &bitstream.Reader{Source: bytes.NewReader(d.reservoir[max(0, start):])}
	d.mono = d.mono[:0]
	for i := range h.granules {
		channels := granules[i][:h.channels]
		if start >= 0 { // else the stream was cut from a longer one, and begins with silence
			for c := range channels {
				channels[c].read(b, h, c, &granules[0][c])
			}
			joinStereo(h, &granules[i][0], &granules[i][1])
		}
		d.mono = d.synthesis.appendSamples(d.mono, channels)
	}
	return nil
}
