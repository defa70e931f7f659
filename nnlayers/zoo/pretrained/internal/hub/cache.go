package hub

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/strut/strut/state"
)

// The folders of a model in the cache. Python knows all but the last.
const (
	blobs     = "blobs"     // contents, by their ETag
	snapshots = "snapshots" // for each commit, links to its blobs
	refs      = "refs"      // the commit of each branch or tag
	trees     = "trees"     // lists of a commit's files, which only Python writes
	noExist   = ".no_exist" // files that the hub says a commit lacks

	notFound = ".strut/not_found" // files that got a bare 404, as mirrors give; asked for again
)

// A cache is one model's part of the cache.
type cache struct{ root, model string }

func (c cache) path(steps ...string) string {
	return filepath.Join(c.root, c.model, filepath.Join(steps...))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// note writes a small file if it can. A cache that is read-only still serves what it has.
func (c cache) note(text string, steps ...string) {
	path := c.path(steps...)
	_ = os.MkdirAll(filepath.Dir(path), 0o777)
	_ = state.WriteFile(path, func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	})
}

// commit returns what revision stands for, or "" before the first download.
func (c cache) commit(revision string) string {
	text, _ := os.ReadFile(c.path(refs, revision))
	return commitHash.FindString(strings.TrimSpace(string(text)))
}

// knownFiles returns the files of a commit that are cached, or recorded as absent.
func (c cache) knownFiles(commit string) (files []string) {
	for _, folder := range []string{snapshots, noExist, notFound} {
		collect := func(file string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				files = append(files, file)
			}
			return nil // the folder may not exist
		}
		_ = fs.WalkDir(os.DirFS(c.path(folder, commit)), ".", collect)
	}
	return files
}

// listed reports whether file is in the list of the commit's files, if Python has left one.
func (c cache) listed(commit, file string) (listed, hasListing bool) {
	var tree struct {
		Version int                 `json:"format_version"`
		Files   map[string]struct{} `json:"files"`
	}
	text, err := os.ReadFile(c.path(trees, commit+".json"))
	if err != nil || json.Unmarshal(text, &tree) != nil || tree.Version != 1 {
		return false, false
	}
	_, listed = tree.Files[file]
	return listed, true
}

// add makes path a link to the blob etag, under the lock that Python takes too. If the blob is
// absent, fetch completes it in a partial file, which an earlier run may have begun.
func (c cache) add(
	ctx context.Context, etag, path string, hardLink bool, fetch func(partial string) error,
) (err error) {
	blob, lockPath := c.path(blobs, etag), filepath.Join(c.root, ".locks", c.model, etag+".lock")
	for _, file := range []string{lockPath, blob, path} {
		if err := os.MkdirAll(filepath.Dir(file), 0o777); err != nil {
			return err
		}
	}
	lock := flock.New(lockPath, flock.SetPermissions(0o664))
	if _, err := lock.TryLockContext(ctx, 50*time.Millisecond); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, lock.Unlock()) }()
	if exists(path) { // whoever held the lock has fetched it
		return nil
	}
	if !exists(blob) {
		partial := blob + ".incomplete"
		if err := fetch(partial); err != nil {
			return err
		}
		if err := os.Rename(partial, blob); err != nil {
			return err
		}
	}
	target, err := filepath.Rel(filepath.Dir(path), blob)
	if err != nil {
		return err
	}
	_ = os.Remove(path) // a link whose blob was deleted
	if !hardLink && os.Symlink(target, path) == nil {
		return nil
	}
	if os.Link(blob, path) == nil { // Windows lets few users make symbolic links
		return nil
	}
	return os.Rename(blob, path)
}
