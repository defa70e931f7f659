// Package pytorch reads the files that torch.save writes, in the zip format and the one before PyTorch 1.6, and writes
// the zip format.
package pytorch

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/strut/strut/state/internal/archive"
	"github.com/strut/strut/state/internal/pickle"
	"github.com/strut/strut/state/internal/stored"
)

// LegacyMagic is the number that the first pickle of a file in the older format holds, as it is encoded there.
const LegacyMagic = "\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19"

const (
	pickleName = "data.pkl"
	// PyTorch never deflates its pickle, but an archive that was packed again has, to about a sixth.
	pickleFloor, maxPickleRatio = 1 << 20, 20
)

// Folder returns the folder of an archive that holds PyTorch's records, and whether there is one.
func Folder(members []archive.Member) (string, bool) {
	for _, m := range members {
		if folder, ok := strings.CutSuffix(m.Name, "/"+pickleName); ok && !strings.Contains(folder, "/") {
			return folder + "/", true
		}
	}
	return "", false
}

// ReadZip lists the tensors of an archive, whose records are in the folder that Folder found.
func ReadZip(members []archive.Member, folder string) (*stored.Contents, error) {
	records := make(map[string]*stored.Storage, len(members))
	for _, m := range members {
		if name, ok := strings.CutPrefix(m.Name, folder); ok {
			records[name] = m.Storage
		}
	}
	if record := records["byteorder"]; record != nil {
		order, err := io.ReadAll(io.LimitReader(record.Stream(), 16))
		if err != nil {
			return nil, fmt.Errorf("byte order record: %w", err)
		}
		if string(order) != "little" && string(order) != "big" {
			return nil, fmt.Errorf("unknown byte order %q", order)
		}
		for _, storage := range records {
			storage.BigEndian = string(order) == "big"
		}
	}
	record := records[pickleName]
	if record.Packed > 0 && record.Size > pickleFloor+maxPickleRatio*record.Packed {
		return nil, fmt.Errorf("%s expands from %d bytes to %d, past the limit of %d times", pickleName, record.Packed, record.Size, maxPickleRatio)
	}
	if err := record.Verify(); err != nil {
		return nil, fmt.Errorf("%s: %w", pickleName, err)
	}
	decoder := pickle.NewDecoder(record.Stream, record.Size)
	root, err := decoder.Decode()
	if err != nil {
		return nil, err
	}
	contents, err := flatten(root, decoder.Parsed(), func(key string) *stored.Storage { return records["data/"+key] })
	if records["constants/0"] != nil { // A frozen TorchScript module has all its weights there, without names.
		contents.Inert = append(contents.Inert, stored.Inert{Key: "constants", Kind: "table of TorchScript constants"})
	}
	return contents, err
}

// ReadLegacy lists the tensors of a file in the older format: five pickles, then each storage after its length.
func ReadLegacy(r io.ReaderAt, size int64) (*stored.Contents, error) {
	decoder := pickle.NewDecoder(func() io.Reader { return io.NewSectionReader(r, 0, size) }, size)
	var pickles [5]pickle.Value // magic number, version, facts about the system, the saved value, storage keys
	for i := range pickles {
		var err error
		if pickles[i], err = decoder.Decode(); err != nil {
			return nil, err
		}
	}
	keys, isList := pickles[4].(*pickle.Object)
	if pickles[1] != pickle.Value(int64(1001)) || !isList {
		return nil, errors.New("corrupt file: its version is not 1001, or it has no list of storages")
	}
	// Lengths count elements, so every storage's dtype is needed, even one that only an inert object holds.
	dtypes := map[string]stored.DType{}
	for _, p := range decoder.Persistents {
		if ref, ok := parseReference(p); ok && dtypes[ref.key] == "" {
			dtypes[ref.key] = ref.dtype
		}
	}
	storages := make(map[string]*stored.Storage, len(keys.Items))
	at := decoder.Offset()
	for _, item := range keys.Items {
		key, _ := item.(string)
		element := int64(dtypes[key].Size())
		if element == 0 {
			return nil, fmt.Errorf("storage %q has an unknown dtype, so those after it cannot be found", key)
		}
		var length int64
		if err := binary.Read(io.NewSectionReader(r, at, size-at), binary.LittleEndian, &length); err != nil {
			if errors.Is(stored.Truncated(err), stored.ErrTruncated) {
				break
			}
			return nil, err
		}
		if at += 8; length < 0 || length > (size-at)/element {
			break
		}
		storages[key] = &stored.Storage{File: r, Start: at, Size: length * element}
		at += length * element
	}
	// A tensor whose storage is cut off fails here, by name.
	contents, err := flatten(pickles[3], decoder.Parsed(), func(key string) *stored.Storage { return storages[key] })
	if err == nil && len(storages) < len(keys.Items) {
		return nil, stored.ErrTruncated
	}
	return contents, err
}
