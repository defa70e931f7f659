// Package hub finds a model's files in a folder or on the Hugging Face Hub, through the cache that
// Python's huggingface_hub uses.
package hub

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

var (
	modelName  = regexp.MustCompile(`^(\w[\w.-]*/)?\w[\w.-]*$`)
	commitHash = regexp.MustCompile(`^[0-9a-f]{40}$`)
)

// ErrNotCached means that only the hub could tell whether the model has a file.
var ErrNotCached = errors.New("is not in the cache")

// A Model says where to look.
type Model struct {
	// Name is a folder if there is one, and otherwise a name on the hub.
	Name, Revision string
	// Likely are files that the model may have. The first that it has tells the revision's commit.
	Likely   []string
	Progress io.Writer
}

// A Repository is a folder, or one commit of a model on the hub. It is for one goroutine.
type Repository struct {
	folder string // set only for a local folder

	client
	cache  cache
	commit string
	// unconfirmed says that the commit is from the cache, since the hub did not name it.
	unconfirmed bool
	unreachable error // why the hub is not asked any more
	described   map[string]metadata
}

// Use calls load with the model's files. The cache moves on to a new commit only if load succeeds
// and every file that it had is up to date, so a model and its tokenizer move together.
func (m Model) Use(ctx context.Context, load func(*Repository) error) error {
	r, err := m.open()
	if err != nil {
		return err
	}
	if r.folder != "" || r.commit != "" {
		return load(r)
	}
	cached := r.cache.commit(m.Revision)
	if err := r.resolve(ctx, m, cached); err != nil {
		return err
	}
	if cached == "" {
		r.cache.note(r.commit, refs, m.Revision)
	}
	if err := load(r); err != nil || cached == "" || cached == r.commit {
		return err
	}
	for _, file := range r.cache.knownFiles(cached) {
		if _, err := r.Path(ctx, file); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("the model has changed on the hub, and the update failed; "+
				"set HF_HUB_OFFLINE=1 to use the cached one: %w", err)
		}
	}
	r.cache.note(r.commit, refs, m.Revision)
	return nil
}

func (m Model) open() (*Repository, error) {
	switch info, err := os.Stat(m.Name); {
	case err == nil && info.IsDir():
		return &Repository{folder: m.Name}, nil
	case err == nil:
		return nil, errors.New("it is a file; name the folder that holds config.json")
	case !modelName.MatchString(m.Name):
		return nil, fmt.Errorf(
			"it is not a Hugging Face name such as openai-community/gpt2, nor a folder: %w", err)
	case !isInside(m.Revision):
		return nil, fmt.Errorf("%q is not a branch, a tag or a commit", m.Revision)
	}
	for _, file := range m.Likely {
		if err := checkName(file); err != nil {
			return nil, err
		}
	}
	s, err := readSettings()
	if err != nil {
		return nil, err
	}
	r := &Repository{
		client:    client{settings: s, name: m.Name, progress: m.Progress},
		cache:     cache{s.cacheFolder, "models--" + strings.ReplaceAll(m.Name, "/", "--")},
		described: map[string]metadata{},
	}
	if s.quiet {
		r.progress = io.Discard
	}
	if s.offline != "" {
		r.unreachable = fmt.Errorf("%s is set", s.offline)
	}
	if commitHash.MatchString(m.Revision) {
		r.commit = m.Revision
	}
	return r, nil
}

func isInside(name string) bool { return fs.ValidPath(name) && filepath.IsLocal(name) }

func checkName(file string) error {
	if !isInside(file) {
		return fmt.Errorf("the file name %q leaves the model's folder", file)
	}
	return nil
}

// resolve finds the revision's commit: from the hub, or else the cached one if there is one.
func (r *Repository) resolve(ctx context.Context, m Model, cached string) error {
	err := r.unreachable
	if err == nil {
		if r.commit, err = r.askForCommit(ctx, m, cached != ""); err == nil {
			return nil
		}
	}
	refusal, refused := errors.AsType[*statusError](err)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case cached != "" && (!refused || refusal.code != revisionNotFound):
		r.commit, r.unconfirmed = cached, true
		return nil
	case refused && !refusal.transient():
		return r.explain(refusal, m.Revision)
	case r.unreachable == nil:
		err = fmt.Errorf("%s cannot be reached: %w", r.endpoint, err)
	}
	return fmt.Errorf("it is neither a folder nor in the cache %s, and %w", r.cacheFolder, err)
}

// askForCommit does not retry if the cache can answer instead.
func (r *Repository) askForCommit(ctx context.Context, m Model, cached bool) (string, error) {
	ask := r.describePatiently
	if cached {
		ask = r.describe
	}
	var failure error
	for _, file := range m.Likely {
		meta, err := ask(ctx, m.Revision, file)
		if err == nil {
			r.described[file] = meta
			return meta.commit, nil
		}
		refusal, refused := errors.AsType[*statusError](err)
		if refused && refusal.provesAbsent() {
			return refusal.commit, nil
		}
		if failure = err; !refused || !refusal.suggestsAbsent() {
			break
		}
	}
	return "", failure
}

// Path returns where a file is on the disk, and downloads it if need be. The error is
// [fs.ErrNotExist] only if the folder or the hub has said that there is no such file.
func (r *Repository) Path(ctx context.Context, file string) (string, error) {
	if err := checkName(file); err != nil {
		return "", err
	}
	if r.folder != "" {
		path := filepath.Join(r.folder, file)
		_, err := os.Stat(path)
		return path, err
	}
	path := r.cache.path(snapshots, r.commit, file)
	if exists(path) {
		return path, nil
	}
	meta, err := r.find(ctx, file)
	if err != nil {
		return "", err
	}
	fetch := func(partial string) error { return r.download(ctx, file, meta, partial) }
	if err := r.cache.add(ctx, meta.etag, path, r.noSymlinks, fetch); err != nil {
		return "", fmt.Errorf("downloading %s: %w", file, err)
	}
	return path, nil
}

// find describes a file that is not in the snapshot.
func (r *Repository) find(ctx context.Context, file string) (metadata, error) {
	if meta, ok := r.described[file]; ok {
		return meta, nil
	}
	absent := fmt.Errorf("%s: %w", file, fs.ErrNotExist)
	listed, hasListing := r.cache.listed(r.commit, file)
	seemedAbsent := exists(r.cache.path(notFound, r.commit, file))
	switch {
	case exists(r.cache.path(noExist, r.commit, file)), hasListing && !listed:
		return metadata{}, absent
	case seemedAbsent && !listed && (r.unconfirmed || r.unreachable != nil):
		return metadata{}, absent
	case r.unreachable != nil:
		return metadata{}, r.notCached(file)
	}
	meta, err := r.describePatiently(ctx, r.commit, file)
	refusal, refused := errors.AsType[*statusError](err)
	if refused && refusal.suggestsAbsent() && !refusal.provesAbsent() && !seemedAbsent {
		meta, err = r.describePatiently(ctx, r.commit, file) // it may be a proxy's slip
		refusal, refused = errors.AsType[*statusError](err)
	}
	switch {
	case err == nil:
		_ = os.Remove(r.cache.path(notFound, r.commit, file)) // seldom there
		return meta, nil
	case ctx.Err() != nil:
		return meta, ctx.Err()
	case refused && refusal.provesAbsent():
		r.cache.note("", noExist, r.commit, file)
		return meta, absent
	case refused && refusal.suggestsAbsent() && listed:
		return meta, fmt.Errorf("%s is one of the model's files, but the answer is %w", file, refusal)
	case refused && refusal.suggestsAbsent():
		r.cache.note("", notFound, r.commit, file)
		return meta, absent
	case refused && !refusal.transient():
		return meta, fmt.Errorf("%s: %w", file, r.explain(refusal, r.commit))
	}
	r.unreachable = fmt.Errorf("%s cannot be reached: %w", r.endpoint, err)
	return meta, r.notCached(file)
}

func (r *Repository) notCached(file string) error {
	return fmt.Errorf("%s %w, and %w; load the model once online, or name the folder %s "+
		"to use only what it holds", file, ErrNotCached, r.unreachable, r.cache.path(snapshots, r.commit))
}
