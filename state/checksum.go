package state

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/strut/strut/state/internal/stored"
)

// A checkpoint's tensor "checksums" holds a CRC-32 for the bytes of each other tensor, in the order of their keys,
// and then one for the header and those checksums. So whatever is read is checked, in the same pass. They cover
// what the file means and not where things lie in it, so they still hold after [File.SaveAs].
const (
	checksumsKey = "checksums"
	crcBytes     = 4
)

// A checked is a tensor as the checksums see it.
type checked struct {
	key   string
	dtype stored.DType
	shape []int
	crc   *uint32
}

func byKey(a, b checked) int { return strings.Compare(a.key, b.key) }

// withChecksums makes outputs sum their bytes as they are written, and adds the table of those sums. Being the last
// tensor of bytes, it is the last that a safetensors file is given.
func withChecksums(outputs []stored.Output, metadata map[string]string) []stored.Output {
	tensors, crcs := make([]checked, len(outputs)), map[string]*uint32{}
	for i, o := range outputs {
		crc := new(uint32)
		if o.TiedTo != "" {
			crc = crcs[o.TiedTo]
		}
		tensors[i], crcs[o.Key] = checked{o.Key, o.DType, o.Shape, crc}, crc
		outputs[i].Write = func(w io.Writer) error {
			sum := crc32.NewIEEE()
			err := o.Write(io.MultiWriter(w, sum))
			*crc = sum.Sum32()
			return err
		}
	}
	slices.SortFunc(tensors, byKey)
	return append(outputs, stored.Output{
		Key: checksumsKey, DType: stored.Uint8, Shape: []int{crcBytes * (len(tensors) + 1)},
		Write: func(w io.Writer) error {
			var table []byte
			for _, t := range tensors {
				table = binary.LittleEndian.AppendUint32(table, *t.crc)
			}
			_, err := w.Write(binary.LittleEndian.AppendUint32(table, headerChecksum(tensors, metadata)))
			return err
		},
	})
}

func headerChecksum(tensors []checked, metadata map[string]string) uint32 {
	sum := crc32.NewIEEE()
	for _, key := range slices.Sorted(maps.Keys(metadata)) {
		if strings.HasPrefix(key, reservedMetadata) || key == formatKey {
			_, _ = fmt.Fprintf(sum, "%s\x00%s\x00", key, metadata[key]) // A hash takes all.
		}
	}
	for _, t := range tensors {
		_, _ = fmt.Fprintf(sum, "%s\x00%s\x00%d\x00%d\x00", t.key, t.dtype, t.shape, *t.crc)
	}
	return sum.Sum32()
}

var errDamaged = errors.New("the checkpoint is corrupt: its header does not match its checksum")

// expectChecksums checks the header of a checkpoint, and has each tensor checked when it is read.
func (f *File) expectChecksums() error {
	version, _ := strconv.Atoi(f.contents.Metadata[versionKey])
	switch {
	case version < 1 || version > checkpointVersion: // no checkpoint, or one that checkVersion refuses
		return nil
	case version == 1 && f.byKey[checksumsKey] == nil:
		return nil
	case f.byKey[checksumsKey] == nil || f.byKey[checksumsKey].Size() != int64(crcBytes*len(f.byKey)):
		return errDamaged
	}
	table, err := f.bytes(checksumsKey)
	if err != nil {
		return err
	}
	var tensors []checked
	for _, t := range f.contents.Tensors {
		if t.Key != checksumsKey {
			tensors = append(tensors, checked{t.Key, t.DType, t.Shape, &t.Storage.CRC})
		}
	}
	slices.SortFunc(tensors, byKey)
	for i, t := range tensors {
		*t.crc = binary.LittleEndian.Uint32(table[crcBytes*i:])
	}
	if binary.LittleEndian.Uint32(table[crcBytes*len(tensors):]) != headerChecksum(tensors, f.contents.Metadata) {
		return errDamaged
	}
	return nil
}
