// Package audio reads WAV, FLAC and MP3 as one channel of samples at the rate that a model wants.
// Full scale is from -1 to 1. All its functions are safe from several goroutines.
package audio

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/strut/strut/tensor/data/audio/internal/flac"
	"github.com/strut/strut/tensor/data/audio/internal/mp3"
	"github.com/strut/strut/tensor/data/audio/internal/tags"
	"github.com/strut/strut/tensor/data/audio/internal/wav"
)

// DefaultMaxDuration is the longest sound that is read without [MaxDuration]. At 16 kHz its samples
// take 461 MB.
const DefaultMaxDuration = 2 * time.Hour

// ErrTooLong is the cause when a sound is longer than the limit.
var ErrTooLong = errors.New("the sound is too long")

// An Option changes how a sound is read.
type Option func(*settings)

type settings struct{ limit time.Duration }

// MaxDuration replaces [DefaultMaxDuration].
func MaxDuration(limit time.Duration) Option { return func(s *settings) { s.limit = limit } }

// Read is [Decode] for the file at path.
func Read(path string, rate int, options ...Option) ([]float32, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	return decodeFile(file, path, rate, options)
}

// ReadFS is [Decode] for a file of fsys.
func ReadFS(fsys fs.FS, name string, rate int, options ...Option) ([]float32, error) {
	file, err := fsys.Open(name)
	if err != nil {
		return nil, err
	}
	return decodeFile(file, name, rate, options)
}

func decodeFile(file fs.File, name string, rate int, options []Option) ([]float32, error) {
	defer file.Close()
	samples, err := Decode(file, rate, options...)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return samples, nil
}

// Decode returns the mean of a sound's channels, at rate samples a second. The content tells the
// format.
func Decode(r io.Reader, rate int, options ...Option) ([]float32, error) {
	s := settings{limit: DefaultMaxDuration}
	for _, option := range options {
		option(&s)
	}
	format, source, err := open(bufio.NewReaderSize(r, 1<<16))
	var samples []float32
	if err == nil {
		samples, err = s.collect(source, rate)
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = fmt.Errorf("the file is cut short: %w", io.ErrUnexpectedEOF)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", format, err)
	}
	return samples, nil
}

// A decoder reads one format, a block at a time, so that only the result is ever held whole.
type decoder interface {
	// Header returns the rate and the number of samples, which is 0 if the file does not say.
	Header() (rate int, length int64)
	// Next returns the mean of the channels, valid until the next call. At the end it returns nil.
	Next() ([]float32, error)
}

// unsupported are the formats that users often have, by a mark in their first bytes.
var unsupported = []struct{ mark, name string }{
	{"OggS", "Ogg"}, {"ftyp", "MP4 or M4A"}, {"FORM", "AIFF"}, {"\x1aE\xdf\xa3", "WebM"},
	{"RIFX", "big-endian WAV"},
}

func open(r *bufio.Reader) (format string, source decoder, err error) {
	if err := tags.Skip(r); err != nil {
		return "audio", nil, err
	}
	start, err := r.Peek(8)
	if err != nil {
		return "audio", nil, err
	}
	switch string(start[:4]) {
	case "RIFF", "RF64":
		source, err = wav.Open(r)
		return "WAV", source, err
	case "fLaC":
		source, err = flac.Open(r)
		return "FLAC", source, err
	}
	for _, other := range unsupported {
		if bytes.Contains(start, []byte(other.mark)) {
			return "audio", nil, fmt.Errorf("this is %s; convert it to WAV, FLAC or MP3", other.name)
		}
	}
	source, err = mp3.Open(r)
	if errors.Is(err, mp3.ErrNoFrames) {
		return "audio", nil, errors.New("this is not WAV, FLAC or MP3")
	}
	return "MP3", source, err
}

func (s settings) collect(source decoder, rate int) ([]float32, error) {
	ownRate, stated := source.Header()
	resampler, err := newResampler(ownRate, rate)
	if err != nil {
		return nil, err
	}
	for count := int64(0); ; {
		if seconds := float64(max(count, stated)) / float64(ownRate); seconds > s.limit.Seconds() {
			return nil, fmt.Errorf("%w: at least %.1f s, and the limit is %v; "+
				"raise it with audio.MaxDuration", ErrTooLong, seconds, s.limit)
		}
		block, err := source.Next()
		switch {
		case err != nil:
			return nil, fmt.Errorf("after %.2f s: %w", float64(count)/float64(ownRate), err)
		case block == nil && count < stated:
			return nil, io.ErrUnexpectedEOF
		case block == nil && count == 0:
			return nil, errors.New("the file holds no samples")
		case block == nil:
			return resampler.finish(), nil
		}
		count += int64(len(block))
		resampler.add(block)
	}
}
