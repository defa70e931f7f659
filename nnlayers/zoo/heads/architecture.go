package heads

import (
	"slices"
	"strings"

	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/nnlayers/zoo/arch"
	"github.com/strut/strut/state"
)

// All are the heads, for the architecture of a model that is an [Encoder] and a [Summarizer].
var All = []arch.Head{SequenceHead, tokenHead, answerHead, maskedHead}

// SequenceHead loads and saves a [SequenceClassifier], and needs only a [Summarizer].
var SequenceHead = arch.HeadOf[Summarizer, *SequenceClassifier]{
	Chosen: arch.ForClass(string(SequenceClassification)),
	Body:   func(m *SequenceClassifier) Summarizer { return m.Body },
	Build: func(body Summarizer, f *arch.Folder, o ...nnlayers.Option) (*SequenceClassifier, error) {
		classes, err := ReadClasses(f)
		if err != nil {
			return nil, err
		}
		m := NewSequenceClassifier(body, classes.Labels, o...)
		m.Problem = classes.Problem
		return m, nil
	},
	Fit: func(m *SequenceClassifier, weights *state.File) ([]state.LoadOption, error) {
		return m.Body.Layout(SequenceClassification).fit(weights), nil
	},
	Describe: func(m *SequenceClassifier, d *arch.Description) error {
		m.Classes().Describe(d)
		describe(m.Body, SequenceClassification, d)
		return nil
	},
}

var tokenHead = arch.HeadOf[Encoder, *TokenClassifier]{
	Chosen: arch.ForClass(string(TokenClassification)),
	Body:   func(m *TokenClassifier) Encoder { return m.Body },
	Build: func(body Encoder, f *arch.Folder, o ...nnlayers.Option) (*TokenClassifier, error) {
		classes, err := ReadClasses(f)
		if err != nil {
			return nil, err
		}
		return NewTokenClassifier(body, classes.Labels, o...), nil
	},
	Fit: func(m *TokenClassifier, weights *state.File) ([]state.LoadOption, error) {
		return m.Body.Layout(TokenClassification).fit(weights), nil
	},
	Describe: func(m *TokenClassifier, d *arch.Description) error {
		Classes{Labels: m.Labels}.Describe(d)
		describe(m.Body, TokenClassification, d)
		return nil
	},
}

var answerHead = arch.HeadOf[Encoder, *QuestionAnswerer]{
	Chosen: arch.ForClass(string(QuestionAnswering)),
	Body:   func(m *QuestionAnswerer) Encoder { return m.Body },
	Build: func(body Encoder, _ *arch.Folder, o ...nnlayers.Option) (*QuestionAnswerer, error) {
		return NewQuestionAnswerer(body, o...), nil
	},
	Fit: func(m *QuestionAnswerer, weights *state.File) ([]state.LoadOption, error) {
		return m.Body.Layout(QuestionAnswering).fit(weights), nil
	},
	Describe: func(m *QuestionAnswerer, d *arch.Description) error {
		describe(m.Body, QuestionAnswering, d)
		return nil
	},
}

var maskedHead = arch.HeadOf[Encoder, *MaskedLM]{
	Chosen: func(f *arch.Folder) (bool, error) {
		return f.HasClass(string(MaskedWords)) || f.HasClass("ForPreTraining"), nil
	},
	Body: func(m *MaskedLM) Encoder { return m.Body },
	Build: func(body Encoder, f *arch.Folder, o ...nnlayers.Option) (*MaskedLM, error) {
		config := struct {
			Tied bool `json:"tie_word_embeddings"`
		}{true}
		if err := f.Decode(&config, nil); err != nil {
			return nil, err
		}
		if !config.Tied {
			return newUntiedMaskedLM(body, o), nil
		}
		return NewMaskedLM(body, o...), nil
	},
	Fit: func(m *MaskedLM, weights *state.File) ([]state.LoadOption, error) {
		return m.Body.Layout(MaskedWords).fit(weights), nil
	},
	Describe: func(m *MaskedLM, d *arch.Description) error {
		d.Settings["tie_word_embeddings"] = m.tied()
		if m.tied() {
			d.Weights = append(d.Weights, without(headKey+"out.weight"))
		}
		describe(m.Body, MaskedWords, d)
		return nil
	},
}

const headKey = "task_head."

// keys maps each key that a head may have to the file's.
func (l Layout) keys() map[string]string {
	keys := map[string]string{}
	for own, inFile := range map[string]string{"dense": l.Dense, "norm": l.Norm, "out": l.Out} {
		if inFile != "" {
			keys[headKey+own+".weight"] = inFile + ".weight"
			keys[headKey+own+".bias"] = inFile + ".bias"
		}
	}
	if l.SecondBias != "" {
		keys[headKey+"second_bias"] = l.SecondBias
	}
	return keys
}

func (l Layout) fit(weights *state.File) []state.LoadOption {
	own := map[string]string{}
	for key, inFile := range l.keys() {
		own[inFile] = key
	}
	if l.Norm != "" { // the names in the oldest files
		own[l.Norm+".gamma"], own[l.Norm+".beta"] = own[l.Norm+".weight"], own[l.Norm+".bias"]
	}
	isOutBias := func(e state.Entry) bool { return e.Key == l.Out+".bias" }
	if slices.ContainsFunc(weights.Entries(), isOutBias) {
		own[l.SecondBias] = "" // where the two differ, transformers computes with Out's
	}
	return []state.LoadOption{state.Rename(func(key string) string {
		if renamed, ok := own[key]; ok {
			return renamed
		}
		return key
	})}
}

func describe(body Body, task Task, d *arch.Description) {
	l := body.Layout(task)
	keys := l.keys()
	d.Settings["architectures"] = []string{l.Family + string(task)}
	d.Files["modules.json"] = nil // an earlier embedding model's would hide the head
	d.Weights = append(d.Weights, state.Rename(func(key string) string {
		if inFile, ok := keys[key]; ok {
			return inFile
		}
		return l.Prefix + "." + strings.TrimPrefix(key, l.Prefix+".")
	}))
}

func without(unwanted string) state.Option {
	return state.Rename(func(key string) string {
		if key == unwanted {
			return ""
		}
		return key
	})
}
