package whisper

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/strut/strut/nnlayers/zoo/generation"
	"github.com/strut/strut/nnlayers/zoo/seq2seq"
	"github.com/strut/strut/tensor"
)

// Options say how to transcribe. The zero value does what the model's folder says, which for
// OpenAI's models is to detect the language and to write in it.
type Options struct {
	// Language is that of the speech, as a code such as "de" or a name such as "German".
	Language string
	// Translate writes English, whatever is spoken.
	Translate bool
	// Timestamps splits even a short sound into timed segments. A long one always is.
	Timestamps bool
	// Settings, unless nil, replace generation.SettingsOf(model). They apply to each window.
	Settings *generation.Settings
}

// A Transcript is what was said.
type Transcript struct {
	// Language is the code of the one that was given or detected.
	Language string
	Segments []Segment
}

// A Segment is a stretch of speech. Its IDs are text, with no timestamps or end token.
type Segment struct {
	Start, End time.Duration
	IDs        []int64
	// Unfinished says that the limit on tokens was reached, so that words may be missing. Whisper
	// then usually repeats itself.
	Unfinished bool
}

// IDs returns those of all segments.
func (t Transcript) IDs() (ids []int64) {
	for _, segment := range t.Segments {
		ids = append(ids, segment.IDs...)
	}
	return ids
}

// Transcribe writes down one channel of samples at m.Mel.Rate, of any length. It hears 30 s at a
// time, and starts each window where the last whole segment ended, so no word is cut. The language
// is detected from the first window. The model runs as in eval mode, and goroutines may share it.
// With an error come the segments before it.
func (m *Model) Transcribe(ctx context.Context, samples []float32, o Options) (Transcript, error) {
	job, err := m.begin(samples, o)
	if err != nil {
		return Transcript{}, err
	}
	memory, err := job.hear(ctx, 0)
	if err != nil {
		return Transcript{}, err
	}
	prompt, err := job.prompt(func() (int64, error) { return job.detect(ctx, memory) })
	if err != nil {
		return Transcript{}, err
	}
	transcript := Transcript{Language: job.languageIn(prompt)}
	for first := 0; ; {
		ids, err := job.write(ctx, memory, prompt)
		if err != nil {
			return transcript, err
		}
		segments, next := job.split(ids, first)
		transcript.Segments = append(transcript.Segments, segments...)
		if first = next; first >= job.frames {
			return transcript, nil
		}
		if memory, err = job.hear(ctx, first); err != nil {
			return transcript, err
		}
	}
}

// A job is one call of Transcribe.
type job struct {
	controls
	model    *Model
	settings generation.Settings
	features *tensor.Tensor // [bands, frames], with the padding of a short sound
	frames   int            // without it
}

func (m *Model) begin(samples []float32, o Options) (j *job, err error) {
	if len(samples) == 0 {
		return nil, errors.New("there are no samples")
	}
	j = &job{model: m}
	if j.controls, err = m.controlsFor(o); err != nil {
		return nil, err
	}
	if j.features, err = m.Mel.Features(samples); err != nil {
		return nil, err
	}
	j.frames = min(len(samples)/m.Mel.Hop, j.features.Size(1))
	j.Timestamps = j.Timestamps || j.frames > m.windowFrames()
	if o.Settings != nil {
		j.settings = *o.Settings
	} else if j.settings, err = j.ownSettings(); err != nil {
		return nil, err
	}
	if j.Timestamps && (j.NoTimestamps == nil || len(j.settings.Ends) == 0) {
		return nil, fmt.Errorf("timestamps, and so long sound, need no_timestamps_token_id and "+
			"eos_token_id in %s; copy that file from the original model", generation.ConfigFile)
	}
	return j, nil
}

// ownSettings returns those of the model's folder. As in transformers, a folder cannot turn on
// sampling, so its thresholds for trying again at a higher temperature have no effect either.
func (j *job) ownSettings() (generation.Settings, error) {
	s, err := generation.SettingsOf(j.model)
	s.Sampler = generation.Sampler{}
	const unsupported = "%s: %s is %v, which is not supported"
	switch {
	case j.SkipSilence != nil:
		err = fmt.Errorf(unsupported, generation.ConfigFile, "no_speech_threshold", *j.SkipSilence)
	case j.Condition && j.Timestamps: // else there is one window, with no text before it
		err = fmt.Errorf(unsupported, generation.ConfigFile, "condition_on_prev_tokens", true)
	}
	if err != nil {
		return s, fmt.Errorf("%w; remove it, or choose the settings with Options.Settings", err)
	}
	return s, nil
}

// hear encodes the window that begins at a frame.
func (j *job) hear(ctx context.Context, first int) (*seq2seq.Memory, error) {
	size := j.model.windowFrames()
	window := j.features.Narrow(1, first, min(size, j.features.Size(1)-first))
	return seq2seq.Read(ctx, j.model, window.Pad(0, size-window.Size(1)).Unsqueeze(0), nil)
}

// detect returns the language that the model finds the most likely.
func (j *job) detect(ctx context.Context, memory *seq2seq.Memory) (int64, error) {
	languages := slices.Collect(maps.Values(j.Languages))
	onlyLanguages := func(_ int, _ []int64, scores []float32) {
		for id := range scores {
			if !slices.Contains(languages, int64(id)) {
				ban(scores[id : id+1])
			}
		}
	}
	s := generation.Settings{MaxNew: 1, Filter: onlyLanguages}
	ids, err := generation.Collect(seq2seq.Continue(ctx, j.model, memory, [][]int64{{j.Start}}, s))
	if err != nil {
		return 0, err
	}
	return ids[0][0], nil
}

// write returns the tokens of one window.
func (j *job) write(ctx context.Context, memory *seq2seq.Memory, prompt []int64) ([]int64, error) {
	s := j.settings
	if s.MaxLength > 0 { // for Whisper, transformers does not count the prompt
		s.MaxLength = min(s.MaxLength+len(prompt), j.model.Context())
	}
	if j.Timestamps {
		s.Filter = func(row int, ids []int64, scores []float32) {
			if j.settings.Filter != nil {
				j.settings.Filter(row, ids, scores)
			}
			j.orderTimestamps(ids[len(prompt):], scores)
		}
	}
	ids, err := generation.Collect(seq2seq.Continue(ctx, j.model, memory, [][]int64{prompt}, s))
	return slices.Concat(ids...), err
}

func ban(scores []float32) {
	for i := range scores {
		scores[i] = float32(math.Inf(-1))
	}
}
