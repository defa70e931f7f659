package tasks

import (
	"context"
	"slices"
	"strings"

	"github.com/strut/strut/nnlayers/zoo/pretrained"
	"github.com/strut/strut/nnlayers/zoo/whisper"
	"github.com/strut/strut/tensor/data/audio"
)

// A Transcriber writes down speech of any length. For the times of its parts, use package whisper.
type Transcriber struct {
	// Options may name the language, or ask for a translation.
	Options whisper.Options

	model     *whisper.Model
	tokenizer *pretrained.Tokenizer
}

// LoadTranscriber loads a Whisper model.
func LoadTranscriber(
	ctx context.Context, name string, options ...pretrained.Option,
) (*Transcriber, error) {
	return load(ctx, source{name, options}, newTranscriber)
}

func newTranscriber(ctx context.Context, s source, m *whisper.Model) (*Transcriber, error) {
	t, err := pretrained.LoadTokenizer(ctx, s.name, s.options...)
	if err != nil {
		return nil, err
	}
	return &Transcriber{model: m, tokenizer: t}, nil
}

// Rate returns the samples a second that Transcribe needs.
func (t *Transcriber) Rate() int { return t.model.Mel.Rate }

// Transcribe returns what is said in one channel of samples from -1 to 1.
func (t *Transcriber) Transcribe(ctx context.Context, samples []float32) (Written, error) {
	transcript, err := t.model.Transcribe(ctx, samples, t.Options)
	if err != nil {
		return Written{}, err
	}
	unfinished := func(s whisper.Segment) bool { return s.Unfinished }
	return Written{
		Text:       strings.TrimSpace(t.tokenizer.DecodeText(transcript.IDs())),
		Unfinished: slices.ContainsFunc(transcript.Segments, unfinished),
	}, nil
}

// TranscribeFiles is Transcribe for WAV, FLAC and MP3 files at any rate. It holds one at a time.
func (t *Transcriber) TranscribeFiles(
	ctx context.Context, paths []string, options ...audio.Option,
) ([]Written, error) {
	return eachInput(ctx, paths, func(path string) (Written, error) {
		samples, err := audio.Read(path, t.Rate(), options...)
		if err != nil {
			return Written{}, err
		}
		return t.Transcribe(ctx, samples)
	})
}
