package whisper_test

import (
	"bytes"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers/zoo/generation"
	"github.com/strut/strut/nnlayers/zoo/internal/zootest"
	"github.com/strut/strut/nnlayers/zoo/pretrained"
	"github.com/strut/strut/nnlayers/zoo/whisper"
	"github.com/strut/strut/state"
	"github.com/strut/strut/tensor"
	"github.com/strut/strut/tensor/data/audio"
)

var suite = zootest.Suite[*whisper.Model]{Run: run}

func sound(count int) []float32 {
	samples := make([]float32, count)
	for i := range samples {
		t := float64(i) / 16000
		samples[i] = float32(0.3 * math.Sin(900*t*(1+t)) * math.Sin(5*t))
	}
	return samples
}

func run(t *testing.T, m *whisper.Model, in state.Dict) state.Dict {
	window := m.Mel.Seconds * m.Mel.Rate
	short := sound(window - 10)
	features, err := m.Mel.Features(short)
	expect.NoError(t, err)
	start := in["labels"].Factory().Full(float64(m.Config.Start), 1, 1)
	batch := features.Unsqueeze(0).ToDevice(start.Device())
	outputs := state.Dict{
		"features": features,
		"logits":   m.Forward(batch, tensor.Cat(1, start, in["labels"].Slice(1, 0, -1))),
		"loss":     m.Loss(batch, in["labels"]),
	}
	if m.Mel.Seconds > 1 {
		return outputs
	}
	long := sound(window*9/2 + 77)
	outputs["long features"], err = m.Mel.Features(long)
	expect.NoError(t, err)
	beams, err := generation.SettingsOf(m)
	expect.NoError(t, err)
	beams.Beams = 3
	cases := map[string]whisper.Options{"short": {}, "long": {}, "beams": {Settings: &beams}}
	if bytes.Contains(m.KeptFiles[generation.ConfigFile], []byte("lang_to_id")) {
		cases["translated"] = whisper.Options{Language: "German", Translate: true}
	}
	for name, options := range cases {
		samples := long
		if name == "short" {
			samples = short
		}
		transcript, err := m.Transcribe(t.Context(), samples, options)
		expect.NoError(t, err)
		outputs[name] = tensor.FromSlice(transcript.IDs())
		var times []float32
		for _, s := range transcript.Segments {
			times = append(times, float32(s.Start.Seconds()), float32(s.End.Seconds()))
		}
		if name != "short" {
			outputs[name+" times"] = tensor.FromSlice(times, len(times)/2, 2)
		}
	}
	return outputs
}

func TestTinyModels(t *testing.T)             { suite.Tiny(t) }
func TestPythonLoadsSavedModels(t *testing.T) { suite.Python(t) }

func TestHubModels(t *testing.T) {
	const name = "openai/whisper-tiny"
	suite.Hub(t, name)
	m := suite.Load(t, name)
	tokenizer, err := pretrained.LoadTokenizer(t.Context(), name)
	expect.NoError(t, err)
	samples, err := audio.Read("testdata/speech.mp3", m.Mel.Rate) // made by espeak-ng
	expect.NoError(t, err)
	transcript, err := m.Transcribe(t.Context(), samples, whisper.Options{})
	expect.NoError(t, err)
	text := tokenizer.Decode(transcript.IDs())
	if transcript.Language != "en" || !strings.Contains(text, "cold day in early spring") {
		t.Errorf("heard %q in %q", text, transcript.Language)
	}
}

// Each window's tokens are forced here, to reach every way in which a window can end.
func TestWindowsBeginWhereTheLastWholeSegmentEnded(t *testing.T) {
	const end, zero, ms = 20, 28, time.Millisecond
	script := slices.Concat(
		[]int64{zero, 4, zero + 10, zero + 15, 5, end},                // 5 runs past the window
		[]int64{zero + 5, 5, zero + 20, zero + 20, 6, zero + 30, end}, // silence follows
		[]int64{zero, 7, 7, 7, 7, 7, 7, 7},                            // the limit is reached
		[]int64{zero, 8, end})
	m := suite.Load(t, "testdata/english")
	s := generation.Settings{MaxNew: 8, Ends: []int64{end}}
	s.Filter = func(_ int, _ []int64, scores []float32) { scores[script[0]], script = 100, script[1:] }
	got, err := m.Transcribe(t.Context(), sound(40000), whisper.Options{Settings: &s})
	expect.NoError(t, err)
	want := whisper.Transcript{Language: "en", Segments: []whisper.Segment{
		{Start: 0, End: 200 * ms, IDs: []int64{4}},
		{Start: 300 * ms, End: 600 * ms, IDs: []int64{5}},
		{Start: 600 * ms, End: 800 * ms, IDs: []int64{6}},
		{Start: 1200 * ms, End: 2200 * ms, IDs: []int64{7, 7, 7, 7, 7, 7, 7}, Unfinished: true},
		{Start: 2200 * ms, End: 2500 * ms, IDs: []int64{8}},
	}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	transcribe := func(name string, samples []float32, o whisper.Options) error {
		_, err := suite.Load(t, "testdata/"+name).Transcribe(t.Context(), samples, o)
		return err
	}
	expect.Error(t, transcribe("english", sound(9), whisper.Options{Language: "de"}), "only English")
	expect.NoError(t, transcribe("english", sound(9), whisper.Options{Language: "English"}))
	expect.Error(t, transcribe("french", sound(9), whisper.Options{Language: "xx"}), `no language "xx"`)
	expect.Error(t, transcribe("french", nil, whisper.Options{}), "no samples")
	expect.Error(t, transcribe("french", []float32{float32(math.NaN())}, whisper.Options{}), "NaN")
}

func TestSettingsOfTheFolder(t *testing.T) {
	transcribe := func(settings string, samples int, o whisper.Options) ([]int64, error) {
		m := suite.Load(t, "testdata/english")
		own := bytes.TrimRight(m.KeptFiles[generation.ConfigFile], "} \n")
		m.KeptFiles[generation.ConfigFile] = slices.Concat(own, []byte(", "+settings+"}"))
		transcript, err := m.Transcribe(t.Context(), sound(samples), o)
		return transcript.IDs(), err
	}
	const short, long = 9000, 40000
	plain, err := transcribe(`"no_speech_threshold": null`, short, whisper.Options{})
	expect.NoError(t, err)
	for _, idle := range []string{
		`"do_sample": true, "temperature": 50.0`, `"condition_on_prev_tokens": true`,
		`"compression_ratio_threshold": 1.35`,
	} {
		got, err := transcribe(idle, short, whisper.Options{})
		if expect.NoError(t, err); !slices.Equal(got, plain) {
			t.Errorf("%s gives %v, want %v", idle, got, plain)
		}
	}
	chosen := whisper.Options{Settings: &generation.Settings{MaxNew: 3, Ends: []int64{20}}}
	for key, value := range map[string]string{
		"no_speech_threshold": "0.6", "condition_on_prev_tokens": "true", "temperature": "[0.0, 0.2]",
		"decoder_start_token_id": "99999",
	} {
		setting := `"` + key + `": ` + value
		_, err := transcribe(setting, long, whisper.Options{})
		if key == "decoder_start_token_id" { // the error shows that it is used
			expect.Error(t, err, value)
			continue
		}
		expect.Error(t, err, key)
		_, err = transcribe(setting, long, chosen)
		expect.NoError(t, err)
	}
}

func TestAugmentationActsInTrainingAlone(t *testing.T) {
	m := suite.Load(t, "testdata/english")
	features, ids := tensor.Ones(2, 6, 100), tensor.FromSlice([]int64{21, 21}, 2, 1)
	plain := m.Forward(features, ids)
	m.Config.Augment = true
	inEval := m.Forward(features, ids)
	if module.Train(m); !inEval.Equal(plain) || m.Forward(features, ids).Equal(plain) {
		t.Error("the features must be hidden in training, and only then")
	}
}

func TestNewModelsHaveSinusoids(t *testing.T) {
	table := whisper.New(suite.Load(t, "testdata/english").Config).Encoder.Positions.Weight.Value()
	got := []float64{table.At(2, 0).Item(), table.At(2, 3).Item(), table.At(2, 4).Item()}
	want := []float64{math.Sin(2), math.Sin(2e-4), math.Cos(2)}
	expect.CloseSlices(t, "position 2", got, want, expect.Tolerance{Absolute: 1e-6})
}
