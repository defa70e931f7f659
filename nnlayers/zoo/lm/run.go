package lm

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/strut/strut/grad/dist"
	"github.com/strut/strut/grad/optim"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/state"
	"github.com/strut/strut/tensor"
)

const validColumns = 10

// A Run is a model in training, with its text and its folder. It is for one goroutine.
type Run struct {
	folder   string
	numbered bool        // the folder is still to be chosen
	file     string      // the checkpoint that the run was read from or last saved as, if any
	seen     fs.FileInfo // of file, at that time

	config Config
	recipe recipe
	device tensor.Device
	world  *dist.World

	vocabulary   *vocabulary
	train, valid *tensor.Tensor // [length, this rank's columns]; nil in a run that was only opened

	network
	optimizer *optim.Optimizer
	averaged  *optim.ASGD // once validation has stalled
	states    []nnlayers.State
	progress  progress
}

// progress is how far a run has come. It is saved as JSON.
type progress struct {
	Corpus   string `json:"corpus"` // its fingerprint
	Steps    int    `json:"steps"`
	Position int    `json:"position"` // the next row of the training text
	Stalled  bool   `json:"stalled"`
	history
}

// Start begins a run in folder, which must not hold one, and saves it. It seeds the
// default generator.
func Start(folder string, c Config, device tensor.Device, opts ...Option) (*Run, error) {
	r, err := newRun("", c, device, opts)
	if err != nil {
		return nil, err
	}
	if r.progress.Corpus, err = r.readCorpus(); err != nil {
		return nil, err
	}
	if err := r.build(); err != nil {
		return nil, err
	}
	return r, r.SaveIn(folder)
}

// Resume takes up the run in folder. c may give new limits and another path to the
// same text; anything else that it says must agree with the run.
func Resume(folder string, c Config, device tensor.Device, opts ...Option) (*Run, error) {
	r, err := open(folder, device, opts)
	if err != nil {
		return nil, err
	}
	if c, err = r.config.resumedBy(c); err != nil {
		return nil, err
	}
	if r.config, _, err = c.completed(); err != nil {
		return nil, err
	}
	fingerprint, err := r.readCorpus()
	if err == nil && fingerprint != r.progress.Corpus {
		err = fmt.Errorf("the corpus is not the one that the run in %s was started on", r.folder)
	}
	return r, err
}

// Open loads the run in folder, or at a checkpoint's own path, without its text. It can
// generate but not train.
func Open(folder string, device tensor.Device) (*Run, error) { return open(folder, device, nil) }

func open(folder string, device tensor.Device, opts []Option) (*Run, error) {
	path := filepath.Join(folder, checkpointFile)
	if info, err := os.Stat(folder); err == nil && !info.IsDir() {
		path, folder = folder, filepath.Dir(folder)
	}
	var c Config
	seen, err := os.Stat(path) // before reading, so that no later save goes unnoticed
	if err == nil {
		err = state.ReadValue(path, "config", &c)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no run in %s: %w", folder, err)
	} else if err != nil {
		return nil, err
	}
	r, err := newRun(folder, c, device, opts)
	if err != nil {
		return nil, err
	}
	r.file, r.seen, r.numbered = path, seen, false
	if err := errors.Join(state.ReadValue(path, "vocabulary", r.vocabulary), state.ReadValue(path, "progress", &r.progress)); err != nil {
		return nil, err
	}
	if err := r.build(); err != nil {
		return nil, err
	}
	return r, r.checkpoint(nil).Restore(path)
}

func newRun(folder string, c Config, device tensor.Device, opts []Option) (*Run, error) {
	c, recipe, err := c.completed()
	r := &Run{folder: folder, config: c, recipe: recipe, device: device, world: &dist.World{}, vocabulary: &vocabulary{}}
	for _, opt := range opts {
		opt(r)
	}
	if err == nil && r.world.Size() > recipe.columns {
		err = fmt.Errorf("a batch of the %s has %d sequences, too few for %d ranks", c.Model, recipe.columns, r.world.Size())
	}
	return r, err
}

// readCorpus lays the text out in columns and returns its fingerprint.
func (r *Run) readCorpus() (string, error) {
	c, err := readCorpus(r.config.Data, &vocabulary{Characters: r.recipe.characters})
	if err != nil {
		return "", err
	}
	const trainRows, validRows = 6, 2
	if len(c.train) < trainRows*r.recipe.columns || len(c.valid) < validRows*validColumns {
		return "", fmt.Errorf("the corpus %s is too short: it has %d tokens to train on and %d to validate on, and needs %d and %d",
			r.config.Data, len(c.train), len(c.valid), trainRows*r.recipe.columns, validRows*validColumns)
	}
	r.vocabulary = c.vocabulary
	r.train, r.valid = r.ownColumns(inColumns(c.train, r.recipe.columns)), r.ownColumns(inColumns(c.valid, validColumns))
	return c.fingerprint(), nil
}

// inColumns cuts a text into count equal stretches that stand side by side.
func inColumns(ids []int32, count int) *tensor.Tensor {
	return tensor.FromSlice(ids[:len(ids)/count*count], count, -1).T().Contiguous()
}

func (r *Run) build() error {
	if err := r.config.checkSize(len(r.vocabulary.Tokens)); err != nil {
		return err
	}
	tensor.Seed(r.config.Seed)
	if err := tensor.Try(func() { r.network = r.recipe.build(r.config, len(r.vocabulary.Tokens)) }); err != nil {
		return err
	}
	r.optimizer, r.averaged = r.recipe.optimizer(r.model, r.progress.Stalled)
	return module.ToDevice(r.model, r.device)
}

// Model returns the model that is being trained.
func (r *Run) Model() module.Module { return r.model }

// Folder returns where the run is saved.
func (r *Run) Folder() string { return r.folder }

// Steps returns the number of steps since the run's start.
func (r *Run) Steps() int { return r.progress.Steps }

// withBestWeights runs fn in eval mode, and on the averaged weights if there are any.
func (r *Run) withBestWeights(fn func() error) error {
	module.Eval(r.model)
	defer module.Train(r.model)
	if r.averaged != nil {
		return r.averaged.WithAverage(fn)
	}
	return fn()
}
