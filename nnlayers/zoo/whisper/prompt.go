package whisper

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/strut/strut/nnlayers/zoo/generation"
	"github.com/strut/strut/nnlayers/zoo/internal/languages"
	"github.com/strut/strut/state"
)

const forcedKey = "forced_decoder_ids"

// controls are the tokens that tell Whisper what to do, as generation_config.json lists them.
type controls struct {
	Start        int64            `json:"decoder_start_token_id"`
	Languages    map[string]int64 `json:"lang_to_id"` // by names such as <|en|>
	Tasks        map[string]int64 `json:"task_to_id"`
	Multilingual bool             `json:"is_multilingual"`
	// NoTimestamps is followed by the timestamps, one for each of the encoder's states.
	NoTimestamps      *int64 `json:"no_timestamps_token_id"`
	MaxFirstTimestamp *int   `json:"max_initial_timestamp_index"`

	// What is done unless the caller says otherwise. Older files have Forced for this: pairs of a
	// place and a token, which is null for a language that is to be detected.
	Language   string      `json:"language"`
	Task       string      `json:"task"`
	Timestamps bool        `json:"return_timestamps"`
	Forced     [][2]*int64 `json:"forced_decoder_ids"`

	// These are not followed, and so are refused.
	SkipSilence *float64 `json:"no_speech_threshold"`
	Condition   bool     `json:"condition_on_prev_tokens"`
}

// controlsFor returns the model's controls, with the caller's wishes in place of its own.
func (m *Model) controlsFor(o Options) (controls, error) {
	c := controls{Start: m.Config.Start, Multilingual: true}
	if data := m.KeptFiles[generation.ConfigFile]; data != nil {
		if err := state.DecodeJSON(data, &c); err != nil {
			return c, fmt.Errorf("%s: %w", generation.ConfigFile, err)
		}
	}
	if data := m.KeptSettings[forcedKey]; c.Forced == nil && data != nil {
		if err := state.DecodeJSON(data, &c.Forced); err != nil {
			return c, fmt.Errorf("%s: %w", forcedKey, err)
		}
	}
	c.Language, c.Timestamps = cmp.Or(o.Language, c.Language), o.Timestamps || c.Timestamps
	if o.Translate {
		c.Task = "translate"
	}
	if !c.Multilingual {
		if o.Translate || languageCode(cmp.Or(o.Language, "en")) != "en" {
			return c, errors.New("this model knows only English; take one without .en in its name")
		}
		c.Language, c.Task, c.Languages = "", "", nil
	}
	return c, nil
}

// prompt returns the tokens that the decoder begins each window with. detect picks a language.
func (c controls) prompt(detect func() (int64, error)) ([]int64, error) {
	var language *int64
	var rest []int64
	for i, pair := range c.Forced {
		switch {
		case c.Language != "" || c.Task != "":
		case pair[0] == nil || *pair[0] != int64(i+1):
			return nil, fmt.Errorf("%s must name the places 1, 2 and so on", forcedKey)
		case i == 0:
			language = pair[1]
		case pair[1] != nil:
			rest = append(rest, *pair[1])
		}
	}
	if c.Language != "" || c.Task != "" {
		task, ok := c.Tasks[cmp.Or(c.Task, "transcribe")]
		if !ok {
			return nil, fmt.Errorf("%s has no task %q in task_to_id",
				generation.ConfigFile, cmp.Or(c.Task, "transcribe"))
		}
		rest = append(rest, task)
	}
	prompt := []int64{c.Start}
	switch {
	case c.Language != "":
		id, ok := c.Languages["<|"+languageCode(c.Language)+"|>"]
		if !ok {
			return nil, fmt.Errorf(`the model has no language %q; give a code such as "en"`, c.Language)
		}
		prompt = append(prompt, id)
	case language != nil:
		prompt = append(prompt, *language)
	case len(c.Languages) > 0:
		id, err := detect()
		if err != nil {
			return nil, err
		}
		prompt = append(prompt, id)
	}
	prompt = append(prompt, rest...)
	if c.NoTimestamps != nil {
		prompt = slices.DeleteFunc(prompt, func(id int64) bool { return id == *c.NoTimestamps })
		if !c.Timestamps {
			prompt = append(prompt, *c.NoTimestamps)
		}
	}
	return prompt, nil
}

// languageIn returns the code of a prompt's language.
func (c controls) languageIn(prompt []int64) string {
	for name, id := range c.Languages {
		if slices.Contains(prompt, id) {
			return languageCode(name)
		}
	}
	if !c.Multilingual {
		return "en"
	}
	return ""
}

// languageCode turns "German", "de" and "<|de|>" into "de".
func languageCode(language string) string {
	language = strings.Trim(strings.ToLower(language), "<|>")
	return cmp.Or(languages.Codes[language], language)
}
