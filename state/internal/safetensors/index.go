package safetensors

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/strut/strut/state/internal/stored"
)

// Index says which shard holds each key. A shard's name is a slash-separated path within the index's folder.
type Index map[string]string

// NotInShardNames are refused everywhere, so that an index means the same on every system.
const NotInShardNames = `\:`

const maxIndexKeys = 2 * stored.MaxTensors

var errIndexKeys = fmt.Errorf("it is over the limit of %d tensors", maxIndexKeys)

// ReadIndex parses a file such as model.safetensors.index.json.
func ReadIndex(r io.ReaderAt, size int64) (Index, error) {
	if size > stored.MaxHeaderBytes {
		return nil, fmt.Errorf("a JSON file of %d bytes is over the limit of %d for a shard index", size, stored.MaxHeaderBytes)
	}
	var index Index
	open := func() io.Reader {
		return transform.NewReader(io.NewSectionReader(r, 0, size), unicode.BOMOverride(transform.Nop))
	}
	text := newWalker(open())
	err := text.document(func(key string) error {
		if key != "weight_map" {
			return text.decode(&json.RawMessage{}, maxMetadataBytes)
		}
		index = Index{}
		return text.object(func(key string) error { return index.add(key, text) })
	})
	switch {
	case err != nil:
		return nil, fmt.Errorf("shard index: %w", text.withLine(err, open()))
	case index == nil:
		return nil, errors.New(`this JSON file holds no weights, and has no "weight_map" as a shard index does`)
	}
	return index, nil
}

// add reads the name of key's shard.
func (index Index) add(key string, text *walker) error {
	var shard string
	if err := text.decode(&shard, maxEntryBytes); err != nil {
		return err
	}
	if clean := path.Clean(shard); !fs.ValidPath(clean) || clean == "." || strings.ContainsAny(shard, NotInShardNames) {
		return fmt.Errorf("shard name %q leaves the index's folder", shard)
	}
	if index[key] = shard; len(index) > maxIndexKeys {
		return errIndexKeys
	}
	return nil
}

// Shards returns the names of the shards, sorted.
func (index Index) Shards() []string {
	return slices.Compact(slices.Sorted(maps.Values(index)))
}

// Join opens each shard and gathers their tensors, also those that the index omits or misplaces.
// Of two copies, the one that the index names counts. A key that no shard holds is inert.
func (index Index) Join(
	open func(shard string) (*stored.Contents, error),
) (*stored.Contents, error) {
	all := &stored.Contents{Metadata: map[string]string{}}
	absent := maps.Clone(index)
	copies := map[string]int{}
	var unlisted []*stored.Tensor
	for _, shard := range index.Shards() {
		contents, err := open(shard)
		if err != nil {
			return nil, fmt.Errorf("shard %q: %w", shard, err)
		}
		for _, t := range contents.Tensors {
			if index[t.Key] == shard {
				all.Tensors = append(all.Tensors, t)
				delete(absent, t.Key)
			} else {
				unlisted = append(unlisted, t)
				copies[t.Key]++
			}
		}
		if len(all.Tensors)+len(unlisted) > maxIndexKeys {
			return nil, errIndexKeys
		}
		all.Inert = append(all.Inert, contents.Inert...)
		maps.Copy(all.Metadata, contents.Metadata)
	}
	for _, t := range unlisted {
		if foundInPlace := index[t.Key] != "" && absent[t.Key] == ""; foundInPlace {
			continue
		}
		if copies[t.Key] > 1 {
			return nil, fmt.Errorf("several shards hold tensor %q, and the index names none of them", t.Key)
		}
		all.Tensors = append(all.Tensors, t)
		delete(absent, t.Key)
	}
	for _, inert := range all.Inert {
		delete(absent, inert.Key)
	}
	for _, key := range slices.Sorted(maps.Keys(absent)) {
		all.Inert = append(all.Inert, stored.Inert{Key: key, Kind: "index entry that no shard holds"})
	}
	return all, nil
}

// Write writes the index of shards whose tensors fill size bytes.
func (index Index) Write(w io.Writer, size int64) error {
	text, err := json.MarshalIndent(struct {
		Metadata map[string]int64 `json:"metadata"`
		Index    Index            `json:"weight_map"`
	}{map[string]int64{"total_size": size}, index}, "", "  ")
	switch {
	case err != nil:
		return err
	case len(index) > maxIndexKeys:
		return fmt.Errorf("shard index: %w", errIndexKeys)
	case len(text) >= stored.MaxHeaderBytes:
		return fmt.Errorf("a shard index of %d bytes is over the limit of %d", len(text), stored.MaxHeaderBytes)
	}
	_, err = w.Write(append(text, '\n'))
	return err
}
