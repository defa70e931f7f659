package stored

import (
	"io"
	"os"
	"runtime"
	"sync/atomic"
	"unsafe"

	"github.com/strut/strut/internal/prim"
)

const (
	// Smaller tensors are cheaper to read.
	minMappedBytes = 16 << 10
	// A process may have some 65,000 mappings, and Go's runtime needs its share.
	maxMappings = 16 << 10
)

var mappings atomic.Int64

// Map returns a validated tensor's bytes as private pages of its file, or nil if it has to be
// read. Each call has pages of its own: a write to them reaches neither the file nor another's.
func (t *Tensor) Map() *prim.Memory {
	s := t.Storage
	isPlain := s.Packed == 0 && s.CRC == 0 && !s.BigEndian && !t.Negated && !t.Conjugated &&
		t.isRowMajor() && t.DType != Bool && t.DType == t.DType.Widened()
	if !isPlain || t.size < minMappedBytes || mappings.Load() >= maxMappings {
		return nil
	}
	file, start := onDisk(s.File, s.Start+s.Skip+t.Offset*int64(t.DType.Size()))
	if file == nil || start%int64(t.DType.Size()) != 0 && t.Encoding == prim.Dense {
		return nil
	}
	if info, err := file.Stat(); err != nil || info.Size() < start+t.size {
		return nil // it has shrunk since it was opened, which reading reports
	}
	lead := start % int64(os.Getpagesize())
	return owned(mapPages(file, start-lead, int(lead+t.size)), int(lead))
}

// FreshPages returns memory for a tensor that stands in for a mapped one, or nil. It too lies
// outside Go's heap, where it would allow as much garbage again.
func FreshPages(bytes int) *prim.Memory {
	if bytes < minMappedBytes || mappings.Load() >= maxMappings {
		return nil
	}
	return owned(mapPages(nil, 0, bytes), 0)
}

// owned returns pages[lead:], which are unmapped once no tensor has them.
func owned(pages []byte, lead int) *prim.Memory {
	if pages == nil {
		return nil
	}
	owner := &prim.Owner{Name: "a mapping"}
	mappings.Add(1)
	runtime.AddCleanup(owner, func(pages []byte) { unmapPages(pages); mappings.Add(-1) }, pages)
	return &prim.Memory{Host: unsafe.Pointer(&pages[lead]), Bytes: len(pages) - lead, Owner: owner}
}

// Evict frees the pages of what Map returned, which must not have been written to. They come back
// from the file if they are read again.
func Evict(mapped *prim.Memory) {
	lead := int(uintptr(mapped.Host) % uintptr(os.Getpagesize()))
	evictPages(unsafe.Slice((*byte)(unsafe.Add(mapped.Host, -lead)), lead+mapped.Bytes))
	runtime.KeepAlive(mapped)
}

// onDisk returns the file behind r, if there is one, and where an offset of r lies in it.
func onDisk(r io.ReaderAt, offset int64) (*os.File, int64) {
	if section, ok := r.(*io.SectionReader); ok {
		outer, start, _ := section.Outer()
		return onDisk(outer, start+offset)
	}
	file, _ := r.(*os.File)
	return file, offset
}
