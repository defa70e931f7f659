package archive

import (
	"bytes"
	"fmt"
	"io"

	"github.com/strut/strut/state/internal/stored"
)

const (
	// The directory is found by a search of the archive's end, which reads some of it twice.
	searchBytes = 128 << 10
	maxEntries  = stored.MaxTensors + searchBytes/32
)

var errDirectorySize = fmt.Errorf("the zip archive's directory is over the header size limit of %d bytes", stored.MaxHeaderBytes)

// A directoryReader stops archive/zip at the limits, since that would read a directory of any length into memory.
type directoryReader struct {
	r              io.ReaderAt
	bytes, entries int
	finished       bool
	err            error
}

func (d *directoryReader) ReadAt(p []byte, offset int64) (int, error) {
	n, err := d.r.ReadAt(p, offset)
	if d.finished {
		return n, err
	}
	d.bytes += n
	d.entries += bytes.Count(p[:n], []byte("PK\x01\x02"))
	switch {
	case d.entries > maxEntries:
		d.err = stored.ErrTooManyTensors
	case d.bytes > stored.MaxHeaderBytes:
		d.err = errDirectorySize
	default:
		return n, err
	}
	return 0, d.err
}

// finish lets every later read through, and returns the limit that was passed.
func (d *directoryReader) finish() error {
	d.finished = true
	return d.err
}
