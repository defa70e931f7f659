package stored

import (
	"bytes"
	"compress/flate"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"sync"
)

// Storage is a run of bytes in a file, shared by the tensors that view it. It is safe for concurrent reads.
type Storage struct {
	File      io.ReaderAt
	Start     int64
	Size      int64  // once unpacked
	Packed    int64  // the size in the file if it is deflated, or 0
	CRC       uint32 // of the unpacked bytes, or 0 for none
	Skip      int64  // bytes before the first element, which count for the checksum but not for Size
	BigEndian bool

	tensors, views int // tied tensors are one view

	mu       sync.Mutex
	verified bool
	unread   int    // views that may still want loaded
	loaded   []byte // kept so that many views of one storage read it once
}

// trustedRatio is how far a deflated storage may claim to expand before the claim is tested ahead of any allocation.
const trustedRatio = 4

// Stream returns all of the storage, skipped bytes included. The read that would deliver the last byte fails instead
// if the checksum is wrong, since io.ReadFull drops an error that comes with a full buffer.
func (s *Storage) Stream() io.Reader {
	size := s.Skip + s.Size
	var r io.Reader = io.NewSectionReader(s.File, s.Start, size)
	if s.Packed > 0 {
		r = flate.NewReader(io.NewSectionReader(s.File, s.Start, s.Packed))
	}
	return &checkedReader{r: r, left: size, want: s.CRC}
}

// section returns n bytes from offset.
func (s *Storage) section(offset, n int64) (io.Reader, error) {
	switch {
	case n == s.Size:
		s.release()
		return s.elements()
	case s.Packed > 0:
		data, err := s.load()
		if err != nil {
			return nil, err
		}
		return bytes.NewReader(data[offset : offset+n]), nil
	}
	s.release()
	if s.CRC != 0 {
		if err := s.Verify(); err != nil {
			return nil, err
		}
	}
	return &checkedReader{r: io.NewSectionReader(s.File, s.Start+s.Skip+offset, n), left: n}, nil
}

func (s *Storage) elements() (io.Reader, error) {
	if s.Packed > 0 && s.Size/trustedRatio > s.Packed {
		if err := s.Verify(); err != nil {
			return nil, err
		}
	}
	r := s.Stream()
	_, err := io.CopyN(io.Discard, r, s.Skip)
	return r, err
}

// Verify reads the storage through, to test its size and checksum.
func (s *Storage) Verify() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.verified {
		return nil
	}
	_, err := io.Copy(io.Discard, s.Stream())
	s.verified = err == nil
	return err
}

// load returns all the elements, and keeps them until every view has been read.
func (s *Storage) load() ([]byte, error) {
	defer s.release()
	r, err := s.elements()
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.loaded == nil {
		data := make([]byte, s.Size)
		if _, err := io.ReadFull(r, data); err != nil {
			return nil, err
		}
		s.loaded = data
	}
	return s.loaded, nil
}

func (s *Storage) release() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.unread--; s.unread == 0 {
		s.loaded, s.unread = nil, s.views
	}
}

// checkedReader delivers exactly left bytes with the checksum want, or an error.
type checkedReader struct {
	r         io.Reader
	left      int64
	sum, want uint32
}

// checksumChunk is small enough that bytes are still in the cache when they are summed.
const checksumChunk = 256 << 10

func (c *checkedReader) Read(p []byte) (int, error) {
	if c.left == 0 {
		return 0, io.EOF
	}
	p = p[:min(int64(len(p)), c.left, checksumChunk)]
	if _, err := io.ReadFull(c.r, p); err != nil {
		if _, corrupt := errors.AsType[flate.CorruptInputError](err); corrupt {
			return 0, fmt.Errorf("corrupt compressed data: %w", err)
		}
		return 0, Truncated(err)
	}
	if c.want != 0 {
		c.sum = crc32.Update(c.sum, crc32.IEEETable, p)
		if int64(len(p)) == c.left && c.sum != c.want {
			return 0, fmt.Errorf("corrupt data: its checksum is %08x, and the file says %08x", c.sum, c.want)
		}
	}
	c.left -= int64(len(p))
	return len(p), nil
}
