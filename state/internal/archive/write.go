package archive

import (
	"archive/zip"
	"encoding/binary"
	"io"
	"math"

	"github.com/strut/strut/state/internal/stored"
)

// Writer writes members uncompressed and aligned, so that readers can map them into memory.
type Writer struct {
	zip     *zip.Writer
	file    *counter
	trailer int64 // what archive/zip has yet to write after the last member
	listed  int   // at most the bytes of the directory
}

// NewWriter starts an archive.
func NewWriter(w io.Writer) *Writer {
	file := &counter{w: w}
	return &Writer{zip: zip.NewWriter(file), file: file}
}

// Add writes one member.
func (w *Writer) Add(name string, write func(io.Writer) error) error {
	const alignment, localHeader, extraHeader, descriptor, descriptor64 = 64, 30, 4, 16, 24
	const directoryHeader, sizes64 = 46, 28
	if w.listed += directoryHeader + len(name) + extraHeader + alignment + sizes64; w.listed > stored.MaxHeaderBytes-searchBytes {
		return errDirectorySize
	}
	if err := w.zip.Flush(); err != nil {
		return err
	}
	padding := -(w.file.n + w.trailer + localHeader + int64(len(name)) + extraHeader) & (alignment - 1)
	extra := binary.LittleEndian.AppendUint16([]byte("FB"), uint16(padding)) // the field that PyTorch pads with
	member, err := w.zip.CreateHeader(&zip.FileHeader{Name: name, Extra: append(extra, make([]byte, padding)...)})
	if err != nil {
		return err
	}
	content := &counter{w: member}
	if err := write(content); err != nil {
		return err
	}
	if w.trailer = descriptor; content.n >= math.MaxUint32 {
		w.trailer = descriptor64
	}
	return nil
}

// Close writes the archive's directory.
func (w *Writer) Close() error { return w.zip.Close() }

type counter struct {
	w io.Writer
	n int64
}

func (c *counter) Write(p []byte) (int, error) {
	n, err := c.w.Write(p)
	c.n += int64(n)
	return n, err
}
