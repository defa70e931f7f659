package state

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/strut/strut/state/internal/durable"
	"github.com/strut/strut/state/internal/safetensors"
	"github.com/strut/strut/state/internal/stored"
)

var shardSuffix = regexp.MustCompile(`^(-[A-Z2-7]{8})?-\d{5,}-of-\d{5,}\.safetensors$`)

// saveShards never writes over a shard, and replaces the index last, so the index always names one whole set.
func saveShards(path string, outputs []stored.Output, metadata map[string]string, shardBytes int64) error {
	if shardBytes <= 0 {
		return fmt.Errorf("the shard size is %d, and must be positive", shardBytes)
	}
	var shards [][]stored.Output
	var filled, total int64
	for _, o := range outputs {
		if len(shards) == 0 || filled+o.Size() > shardBytes || len(shards[len(shards)-1]) == stored.MaxTensors {
			shards, filled = append(shards, nil), 0
		}
		shards[len(shards)-1] = append(shards[len(shards)-1], o)
		filled += o.Size()
		total += o.Size()
	}
	folder, base := filepath.Split(path)
	stem := base[:len(base)-len(indexExtension)]
	if strings.ContainsAny(stem, safetensors.NotInShardNames) || !utf8.ValidString(stem) {
		return fmt.Errorf("an index cannot name shards that begin with %q: use UTF-8 with no colon or backslash", stem)
	}
	// No shard gets its name before all are written, so a crash leaves only temporary files.
	durable.RemoveStale(filepath.Dir(path))
	oldShard := firstShardOf(path)
	drafts := make([]*durable.Draft, len(shards))
	for i, shard := range shards {
		draft, err := durable.NewDraft(oldShard, func(w io.Writer) error {
			return safetensors.Write(w, shard, metadata)
		})
		if err != nil {
			return err
		}
		defer draft.Discard()
		drafts[i] = draft
	}

	names := freeShardNames(folder, stem, len(shards))
	defer removeUnusedShards(path, stem, slices.Concat(names, shardsNamedBy(path)))
	index := safetensors.Index{}
	for i, shard := range shards {
		if err := drafts[i].Commit(filepath.Join(folder, names[i])); err != nil {
			return err
		}
		for _, o := range shard {
			index[o.Key] = names[i]
		}
	}
	return durable.Write(path, func(w io.Writer) error { return index.Write(w, total) })
}

// firstShardOf returns the file whose permissions new shards take: the first shard of the index at
// path, or else that index.
func firstShardOf(path string) string {
	for _, name := range shardsNamedBy(path) {
		shard := filepath.Join(filepath.Dir(path), name)
		if _, err := os.Stat(shard); err == nil && filepath.Base(name) == name {
			return shard
		}
	}
	return path
}

// removeUnusedShards removes those of the candidates that the index at path does not name: the old
// set, or after a failure the new.
func removeUnusedShards(path, stem string, candidates []string) {
	current := shardsNamedBy(path)
	if _, err := os.Stat(path); err == nil && current == nil {
		return // The index cannot be read just now, so any of them may be in use.
	}
	for _, name := range candidates {
		rest, ours := strings.CutPrefix(name, stem)
		if _, used := slices.BinarySearch(current, name); !used && ours && shardSuffix.MatchString(rest) {
			_ = os.Remove(filepath.Join(filepath.Dir(path), name))
		}
	}
}

// freeShardNames returns the usual names, or if one is taken, names with a random part.
func freeShardNames(folder, stem string, count int) []string {
	names := make([]string, count)
	for i := range names {
		names[i] = fmt.Sprintf("%s-%05d-of-%05d.safetensors", stem, i+1, count)
		if _, err := os.Lstat(filepath.Join(folder, names[i])); err == nil {
			return freeShardNames(folder, stem+"-"+rand.Text()[:8], count)
		}
	}
	return names
}

// shardsNamedBy returns the sorted shards of the index at path, or nil if there is none to read.
func shardsNamedBy(path string) []string {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil
	}
	index, err := safetensors.ReadIndex(bytes.NewReader(text), int64(len(text)))
	if err != nil {
		return nil
	}
	return append([]string{}, index.Shards()...)
}
