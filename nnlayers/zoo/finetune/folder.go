package finetune

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers/zoo/internal/runlock"
	"github.com/strut/strut/state"
	"github.com/strut/strut/tensor"
)

const recordFile, checkpointFile = "finetune.json", "finetune.checkpoint"

// modelFile matches what a save could replace, or a load would take for a part of the result.
var modelFile = regexp.MustCompile(`(?i)^((.*_)?config\.json|tokenizer\..*|vocab\.(txt|json)|` +
	`merges\.txt|(special_tokens_map|added_tokens|modules)\.json|.*chat_templates?(\..*)?|` +
	`.*\.(safetensors|bin|model|checkpoint)(\.index\.json)?)$`)

// A record says which job a folder belongs to, and how far that has come.
type record struct {
	Model    string    `json:"model"`
	Settings Settings  `json:"settings"`
	Started  time.Time `json:"started"`
	// Data and Weights are fingerprints of the examples and of the weights that do not train.
	Data    string `json:"data"`
	Weights string `json:"weights"`
	Stage   stage  `json:"stage"`
	Result  Result `json:"result"`
}

type stage string

const (
	unclaimed stage = ""
	training  stage = "training"
	saving    stage = "saving" // the model's files in the folder are this run's
	finished  stage = "finished"
)

// A folder is a job's Out, locked.
type folder struct {
	path string
	lock io.Closer
	record
}

// openFolder refuses all that it can before a model is loaded.
func openFolder(j Job) (*folder, error) {
	f := &folder{path: j.Out}
	if err := os.MkdirAll(f.path, 0o777); err != nil {
		return nil, err
	}
	if _, err := os.Stat(f.file(recordFile)); err != nil { // leaves no lock file in another's folder
		if err := f.checkFree(); err != nil {
			return nil, err
		}
	}
	var err error
	if f.lock, err = runlock.Take(f.path); err != nil {
		return nil, err
	}
	if err := f.read(j); err != nil {
		return nil, errors.Join(err, f.lock.Close())
	}
	return f, nil
}

func (f *folder) file(name string) string { return filepath.Join(f.path, name) }

func (f *folder) read(j Job) error {
	model, err := modelName(j.Model)
	if err != nil {
		return err
	}
	text, err := os.ReadFile(f.file(recordFile))
	if errors.Is(err, fs.ErrNotExist) {
		f.Model, f.Settings, f.Started = model, j.Settings, time.Now().UTC()
		return nil
	} else if err != nil {
		return err
	}
	err = state.DecodeJSON(text, &f.record)
	if err != nil || !slices.Contains([]stage{training, saving, finished}, f.Stage) {
		return fmt.Errorf("%s is not the record of a run; choose another folder", f.file(recordFile))
	}
	if f.Model != model {
		return f.otherRun("the model " + f.Model)
	}
	was, now := byName(f.Settings), byName(j.Settings)
	for _, name := range slices.Sorted(maps.Keys(was)) {
		if was[name] != now[name] {
			return f.otherRun(fmt.Sprintf("%s %s, not %s", name, was[name], now[name]))
		}
	}
	weights, _ := fs.Glob(os.DirFS(f.path), "*.safetensors") // only a bad pattern fails
	if f.Stage == finished && len(weights) == 0 {
		return fmt.Errorf("the run in %s has finished, but its weights are gone; choose another folder",
			f.path)
	}
	return f.checkFree()
}

// modelName makes the name of a folder absolute, so that it holds wherever the result is used.
func modelName(name string) (string, error) {
	if info, err := os.Stat(name); err == nil && info.IsDir() {
		return filepath.Abs(name)
	}
	return name, nil
}

func byName(s Settings) map[string]string {
	var raw map[string]json.RawMessage
	text, _ := json.Marshal(s) // Job.check has refused what is not finite
	_ = json.Unmarshal(text, &raw)
	values := map[string]string{}
	for name, value := range raw {
		values[name] = string(value)
		zeroIsDefault := name != "hold-out" && name != "seed"
		if values[name] == "null" || values[name] == "0" && zeroIsDefault {
			values[name] = "at its default"
		}
	}
	return values
}

func (f *folder) otherRun(difference string) error {
	return fmt.Errorf("%s holds a run with %s; repeat that run's command to go on, "+
		"or choose another folder", f.path, difference)
}

// checkFree refuses a folder with a model's files that are not this run's.
func (f *folder) checkFree() error {
	if f.Stage == saving || f.Stage == finished {
		return nil
	}
	entries, err := os.ReadDir(f.path)
	for _, entry := range entries {
		own := f.Stage == training && entry.Name() == checkpointFile
		if modelFile.MatchString(entry.Name()) && !own {
			return fmt.Errorf("%s already holds %s, which is not from this run; "+
				"move it away, or choose another folder", f.path, entry.Name())
		}
	}
	return err
}

// match notes the fingerprints of a new run, and compares those of a resumed one.
func (f *folder) match(p *plan) error {
	data, weights := p.fingerprints()
	switch {
	case f.Stage == unclaimed:
		f.Data, f.Weights = data, weights
	case f.Data != data:
		return f.otherRun("other data, other columns or another tokenizer")
	case f.Weights != weights:
		return f.otherRun("another version of " + f.Model)
	}
	return nil
}

func (p *plan) fingerprints() (data, weights string) {
	examples, frozen := sha256.New(), sha256.New()
	fmt.Fprintf(examples, "%q", p.classes)
	for _, e := range p.examples {
		fmt.Fprintf(examples, "%x %x %d\n", e.content, e.exact, e.class)
	}
	for _, parameter := range module.Parameters(p.model) {
		if !parameter.Trainable() { // the start of each tells versions apart
			all := parameter.Stored()
			if all.Encoding() != tensor.Dense {
				all = all.Embedding(tensor.FromSlice([]int64{0}).ToDevice(all.Device()))
			}
			all = all.Reshape(-1)
			start := all.Slice(0, 0, min(all.Numel(), 1024)).ToDevice(tensor.CPU)
			fmt.Fprint(frozen, tensor.ToSlice[float32](start))
		}
	}
	return fmt.Sprintf("%x", examples.Sum(nil)), fmt.Sprintf("%x", frozen.Sum(nil))
}

func (f *folder) enter(s stage) error {
	f.Stage = s
	return state.WriteFile(f.file(recordFile), func(w io.Writer) error {
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		return encoder.Encode(f.record)
	})
}

// finish has save write the model, and then drops the checkpoint.
func (f *folder) finish(result Result, save func(folder string) error) error {
	if err := f.checkFree(); err != nil {
		return err
	}
	f.Result = result
	if err := f.enter(saving); err != nil {
		return err
	}
	if err := save(f.path); err != nil {
		return err
	}
	if err := f.enter(finished); err != nil {
		return err
	}
	return os.RemoveAll(f.file(checkpointFile))
}
