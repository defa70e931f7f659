// Package hub finds a model's files in a folder or on the Hugging Face Hub, through the cache that Python uses.
package hub

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/strut/strut/state"
)

var (
	modelName  = regexp.MustCompile(`^(\w[\w.-]*/)?\w[\w.-]*$`)
	commitHash = regexp.MustCompile(`^[0-9a-f]{40}$`)
)

// A Repository is a folder, or one commit of a model on the hub.
type Repository struct {
	settings
	folder       string // where its files are, or will be
	name, commit string // empty for a local folder
	progress     io.Writer
	unreachable  error // why only the cache can be used
}

// Open takes name as a folder if there is one, and otherwise finds the commit that revision stands for: by asking the
// hub or, if that cannot be reached, from the cache.
func Open(ctx context.Context, name, revision string, progress io.Writer) (*Repository, error) {
	switch info, err := os.Stat(name); {
	case err == nil && info.IsDir():
		return &Repository{folder: name}, nil
	case err == nil:
		return nil, errors.New("it is a file; name the folder that holds config.json")
	case !modelName.MatchString(name):
		return nil, fmt.Errorf("it is not a Hugging Face name such as openai-community/gpt2, nor a folder: %w", err)
	case !fs.ValidPath(revision) || !filepath.IsLocal(revision):
		return nil, fmt.Errorf("%q is not a branch, a tag or a commit", revision)
	}
	s, err := readSettings()
	if err != nil {
		return nil, err
	}
	r := &Repository{settings: s, name: name, progress: progress}
	if s.quiet {
		r.progress = io.Discard
	}
	if s.offline {
		r.unreachable = errors.New("HF_HUB_OFFLINE is set")
	}
	if r.commit, err = r.resolve(ctx, revision); err != nil {
		return nil, err
	}
	r.folder = r.cached("snapshots", r.commit)
	return r, nil
}

func (r *Repository) cached(steps ...string) string {
	return filepath.Join(r.cache, "models--"+strings.ReplaceAll(r.name, "/", "--"), filepath.Join(steps...))
}

func (r *Repository) resolve(ctx context.Context, revision string) (string, error) {
	if commitHash.MatchString(revision) {
		return revision, nil
	}
	ref := r.cached("refs", revision)
	known, _ := os.ReadFile(ref) // absent before the first download
	if r.unreachable == nil {
		commit, err := r.askForCommit(ctx, revision)
		switch {
		case ctx.Err() != nil:
			return "", ctx.Err()
		case err == nil && commit == string(known):
			return commit, nil
		case err == nil:
			return commit, Write(ref, strings.NewReader(commit))
		}
		if status, ok := errors.AsType[statusError](err); ok && status.refuses() && known == nil {
			return "", fmt.Errorf("there is no such folder, and %s has no such model at revision %q (%w); "+
				"check the name, and set HF_TOKEN for a private or gated model", r.endpoint, revision, err)
		}
		r.unreachable = fmt.Errorf("%s cannot be reached: %w", r.endpoint, err)
	}
	if !commitHash.Match(known) {
		return "", fmt.Errorf("it is neither a folder nor in the cache %s, and %w", r.cache, r.unreachable)
	}
	return string(known), nil
}

// Path returns where a file is on the disk, and downloads it if need be. The error is [fs.ErrNotExist] only if the
// model is known to have no such file.
func (r *Repository) Path(ctx context.Context, file string) (string, error) {
	if !filepath.IsLocal(file) {
		return "", fmt.Errorf("the file name %q leaves the model's folder", file)
	}
	path := filepath.Join(r.folder, file)
	if _, err := os.Stat(path); err == nil || r.name == "" {
		return path, err
	}
	absent, marker := fmt.Errorf("%s: %w", file, fs.ErrNotExist), r.cached(".no_exist", r.commit, file)
	if _, err := os.Stat(marker); err == nil {
		return "", absent
	}
	if r.unreachable != nil {
		return "", fmt.Errorf("%s %w, and %w", file, ErrNotCached, r.unreachable)
	}
	err := r.download(ctx, file, path)
	if errors.Is(err, statusError(http.StatusNotFound)) {
		_ = Write(marker, strings.NewReader("")) // without it the hub is only asked again
		return "", absent
	}
	if err != nil {
		return "", fmt.Errorf("downloading %s: %w", file, err)
	}
	return path, nil
}

// ErrNotCached means that only the hub could tell whether the model has a file.
var ErrNotCached = errors.New("is not in the cache")

// Write replaces a file in one step, and makes its folder if need be.
func Write(path string, content io.Reader) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return state.WriteFile(path, func(w io.Writer) error {
		_, err := io.Copy(w, content)
		return err
	})
}
