// Package archive reads and writes the zip container that PyTorch files and npz files share.
package archive

import (
	"archive/zip"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/strut/strut/state/internal/stored"
)

// Member is one file in an archive.
type Member struct {
	Name    string
	Storage *stored.Storage
}

// maxDeflateRatio is the most that the deflate format can expand.
const maxDeflateRatio = 1032

// Read lists an archive's members in order, having checked that they lie within the file and apart.
func Read(r io.ReaderAt, size int64) ([]Member, error) {
	directory := &directoryReader{r: r}
	z, err := zip.NewReader(directory, size)
	if err := directory.finish(); err != nil {
		return nil, err
	}
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) { // Nothing is extracted, so names are only keys.
		return nil, fmt.Errorf("truncated or corrupt zip archive: its directory cannot be read: %w", err)
	}
	members := make([]Member, 0, len(z.File))
	names := make(map[string]bool, len(z.File))
	for _, f := range z.File {
		if names[f.Name] {
			return nil, fmt.Errorf("duplicate zip member %q", f.Name)
		}
		names[f.Name] = true
		storage, err := locate(f, r, size)
		if err != nil {
			return nil, fmt.Errorf("zip member %q: %w", f.Name, err)
		}
		members = append(members, Member{f.Name, storage})
	}
	byStart := slices.Clone(members)
	slices.SortFunc(byStart, func(a, b Member) int { return cmp.Compare(a.Storage.Start, b.Storage.Start) })
	for i := 1; i < len(byStart); i++ {
		if a, b := byStart[i-1], byStart[i]; a.Storage.Start+cmp.Or(a.Storage.Packed, a.Storage.Size) > b.Storage.Start {
			return nil, fmt.Errorf("zip members %q and %q overlap", a.Name, b.Name)
		}
	}
	return members, nil
}

func locate(f *zip.File, r io.ReaderAt, size int64) (*stored.Storage, error) {
	start, err := f.DataOffset()
	if err != nil {
		return nil, fmt.Errorf("corrupt header: %w", stored.Truncated(err))
	}
	packed, unpacked := f.CompressedSize64, f.UncompressedSize64
	storage := &stored.Storage{File: r, Start: start, Size: int64(unpacked), CRC: f.CRC32}
	switch {
	case start < 0 || start > size || packed > uint64(size-start):
		return nil, fmt.Errorf("truncated: it claims %d bytes at offset %d of a file of %d", packed, start, size)
	case f.Flags&1 != 0:
		return nil, errors.New("it is encrypted")
	case f.Method != zip.Store && f.Method != zip.Deflate:
		return nil, fmt.Errorf("compression method %d is not supported, only store and deflate", f.Method)
	case f.Method == zip.Store && packed != unpacked, unpacked > packed*maxDeflateRatio:
		return nil, fmt.Errorf("corrupt size: it claims %d bytes, and %d in the file cannot hold them", unpacked, packed)
	case f.Method == zip.Deflate:
		storage.Packed = int64(packed)
	}
	return storage, nil
}
