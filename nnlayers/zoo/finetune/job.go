package finetune

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"time"

	"github.com/strut/strut/nnlayers/zoo/pretrained"
	"github.com/strut/strut/tensor"
	"github.com/strut/strut/tensor/data/tables"
)

// A Job says what to train. Only Model, Data and Out are needed.
type Job struct {
	Model string // a folder or a Hugging Face name
	Data  string // a CSV, TSV, JSON Lines or .txt file, or a folder of images
	Out   string // the folder for the result

	// Columns names those that cannot be found. A [*tables.ColumnError] says which.
	Columns tables.Columns
	Settings
	Device tensor.Device

	// Note, unless nil, gets what the user should read, such as which columns were chosen.
	Note func(text string)
	// Progress, unless nil, is called after each step.
	Progress func(Progress)
	// Downloads, unless nil, is a terminal on which downloads are shown.
	Downloads io.Writer

	started time.Time // some chat templates tell the date, which must not change on resuming
}

// Settings are what a resumed run must repeat. A zero stands for a default that suits the model
// and the data.
type Settings struct {
	Epochs int     `json:"epochs"`
	Steps  int     `json:"steps"` // in place of Epochs
	Batch  int     `json:"batch"` // examples in a step
	Rate   float64 `json:"rate"`  // the highest learning rate
	Rank   int     `json:"rank"`  // of a decoder's LoRA
	Seed   uint64  `json:"seed"`
	// HoldOut is the share of the examples that is kept for the report. With 0 there is none.
	HoldOut *float64 `json:"hold-out"`
	// MaxLength is the most tokens in an example. Plain text goes on in further examples.
	MaxLength int `json:"max-length"`
	// Truncate cuts the labelled texts and chats that are longer. Without it they are an error.
	Truncate bool `json:"truncate"`
}

// Progress is the state of a run after a step.
type Progress struct {
	Step, Steps int
	Loss        float64 // of this step's batch
	Tokens      int     // in that batch, or 0 for images
}

// A Result reports on a run. The measures are on the held-out examples, and nil if there are none
// or they do not apply.
type Result struct {
	Task     Task    `json:"task"`
	Examples int     `json:"examples"` // trained on
	HeldOut  int     `json:"held_out"`
	Steps    int     `json:"steps"`
	Seconds  float64 `json:"seconds"` // of training, over all resumptions

	Accuracy         *float64 `json:"accuracy,omitempty"`
	MacroF1          *float64 `json:"macro_f1,omitempty"`
	PerplexityBefore *float64 `json:"perplexity_before,omitempty"`
	Perplexity       *float64 `json:"perplexity,omitempty"`
}

// A Task is what a run trains.
type Task string

// The tasks.
const (
	TextClassifier  Task = "text-classification"
	ImageClassifier Task = "image-classification"
	Adapter         Task = "lora"
)

// ErrInterrupted says that the context ended, and that the same job goes on from where it stopped.
var ErrInterrupted = errors.New("interrupted")

func (j Job) check() error {
	switch {
	case j.Model == "" || j.Data == "" || j.Out == "":
		return errors.New("a job needs a Model, Data and an Out folder")
	case min(j.Epochs, j.Steps, j.Batch, j.Rank, j.MaxLength) < 0:
		return errors.New("the epochs, steps, batch, rank and max-length cannot be negative")
	case j.Epochs > 0 && j.Steps > 0:
		return errors.New("give the epochs or the steps, not both")
	case !(j.Rate >= 0) || math.IsInf(j.Rate, 1):
		return fmt.Errorf("the rate must be a positive number, not %v", j.Rate)
	case j.HoldOut != nil && !(*j.HoldOut >= 0 && *j.HoldOut < 1):
		return fmt.Errorf("the hold-out is a share from 0 to below 1, such as 0.1, not %v", *j.HoldOut)
	}
	data, dataErr := filepath.Abs(j.Data)
	out, outErr := filepath.Abs(j.Out)
	if inside, err := filepath.Rel(data, out); err == nil && filepath.IsLocal(inside) {
		return fmt.Errorf("%s is part of the data; choose a folder outside %s", j.Out, j.Data)
	}
	_, err := os.Stat(j.Data)
	return cmp.Or(dataErr, outErr, err)
}

func (j Job) notef(format string, args ...any) {
	if j.Note != nil {
		j.Note(fmt.Sprintf(format, args...))
	}
}

func (j Job) loading(more ...pretrained.Option) []pretrained.Option {
	if j.Downloads != nil {
		more = append(more, pretrained.Progress(j.Downloads))
	}
	return append(more, pretrained.WithFactory(tensor.Factory{Device: j.Device}))
}

// checkLengths reports the lines of the examples that are over the limit, if there are any.
func (j Job) checkLengths(lines []int, limit int) error {
	if len(lines) == 0 {
		return nil
	}
	if !j.Truncate {
		return fmt.Errorf("%s: line %d has more than %d tokens (%d such in all); "+
			"shorten them, or have them cut with --truncate (Truncate in Go)",
			j.Data, lines[0], limit, len(lines))
	}
	j.notef("Examples cut to %d tokens: %d, the first on line %d.", limit, len(lines), lines[0])
	return nil
}
