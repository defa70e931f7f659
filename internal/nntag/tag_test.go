package nntag

import (
	"fmt"
	"strings"
	"testing"
)

func TestKey(t *testing.T) {
	for field, want := range map[string]string{
		"QProj": "q_proj", "Conv1": "conv1", "LN1": "ln1", "RNNs": "rnns", "ByID": "by_id",
		"W": "w", "scratch": "scratch", "qProj": "q_proj", "LMHead": "lm_head", "IDs": "ids",
		"IDsByName": "ids_by_name", "RNNState": "rnn_state", "FC1Bias": "fc1_bias", "Conv2D": "conv2d",
		"Conv2d": "conv2d", "Layer1Down": "layer1_down", "LoraA": "lora_a", "Ln_F": "ln_f", "As": "as",
		"WeightHHL0": "weight_hhl0", "ÉtatCaché": "état_caché", "NumBatchesTracked": "num_batches_tracked",
		"MLPUse": "mlp_use", "CAttn": "c_attn",
	} {
		if got := Key(field); got != want {
			t.Errorf("Key(%q) = %q, want %q", field, got, want)
		}
	}
}

func TestParse(t *testing.T) {
	for text, want := range map[string]Tag{
		``:                             {},
		`nn:""`:                        {},
		`json:"x" cnn:"y"`:             {},
		`help:"an nn: a network"`:      {},
		`json:"x" nn:"param"`:          {Role: Param},
		`nn:"buffer,transient"`:        {Role: Buffer, Transient: true},
		`nn:",optional,inline"`:        {Optional: true, Inline: true},
		`nn:"param,name=weight_hh_l0"`: {Role: Param, Name: "weight_hh_l0"},
		`nn:"name=attention.LN"`:       {Name: "attention.LN"},
		`nn:"ignore"`:                  {Role: Ignore},
	} {
		if got, mistake := Parse(text); got != want || mistake != nil {
			t.Errorf("Parse(%#q) = %+v, %+v", text, got, mistake)
		}
	}
}

func TestMistakes(t *testing.T) {
	const none = "no fix"
	for _, c := range []struct{ text, message, fix string }{
		{`nn:"parm"`, `unknown word "parm"`, "param"},
		{`nn:"Buffer"`, `unknown word "Buffer"`, "buffer"},
		{`nn:"parameter"`, `unknown word`, "param"},
		{`nn:"-"`, `unknown word`, "ignore"},
		{`nn:"bufer, transeint"`, `" transeint"`, "buffer,transient"},
		{`nn:"param,nane=w"`, `unknown word`, "param,name=w"},
		{`nn:"optional"`, `must follow a comma`, ",optional"},
		{`nn:",param"`, `must come first`, "param"},
		{`nn:"param,"`, `stray comma`, "param"},
		{`nn: "buffer"`, `malformed`, "buffer"},
		{`nn:buffer`, `malformed`, "buffer"},
		{`NN:"buffer"`, `malformed`, "buffer"},
		{`json:"x",nn:"buffer"`, `malformed`, "buffer"},
		{`nn:"buffer" nn:"transient"`, `nn twice`, none},
		{`nn:"banana"`, `unknown word "banana"`, none},
		{`nn:"param,buffer"`, `both param and buffer`, none},
		{`nn:"param,transient"`, `only a buffer`, none},
		{`nn:"ignore,optional"`, `no options`, none},
		{`nn:",inline,name=x"`, `has no name`, none},
		{`nn:",name="`, `cannot be a key`, none},
		{`nn:",name=a..b"`, `cannot be a key`, none},
		{`nn:",name=a,name=b"`, `two names`, none},
		{`nn:",optional,optional"`, `twice`, none},
	} {
		_, mistake := Parse(c.text)
		if mistake == nil {
			t.Errorf("%#q was accepted", c.text)
			continue
		}
		fix := none
		if mistake.Fix != nil {
			fix = mistake.Fix.String()
		}
		if !strings.Contains(mistake.Message, c.message) || fix != c.fix {
			t.Errorf("%#q: got %q with fix %q, want %q with %q",
				c.text, mistake.Message, fix, c.message, c.fix)
		}
	}
}

func TestRewriteKeepsOtherEntries(t *testing.T) {
	for text, want := range map[string]string{
		``:                       `nn:"buffer"`,
		`json:"x"`:               `json:"x" nn:"buffer"`,
		`nn:"bufer" json:"x"`:    `json:"x" nn:"buffer"`,
		`json:"x",nn: "buffer"`:  `json:"x" nn:"buffer"`,
		`help:"an nn: a tensor"`: `help:"an nn: a tensor" nn:"buffer"`,
	} {
		if got := Rewrite(text, Tag{Role: Buffer}); got != want {
			t.Errorf("Rewrite(%#q) = %#q, want %#q", text, got, want)
		}
	}
}

// Whatever is accepted or suggested must read back as itself.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{`nn:"param,name=w"`, `nn: "bufer,transient"`, `a:"b" nn:",inline"`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		tag, mistake := Parse(text)
		if mistake != nil {
			if mistake.Fix == nil {
				return
			}
			tag = *mistake.Fix
		}
		if again, mistake := Parse(fmt.Sprintf("nn:%q", tag)); again != tag || mistake != nil {
			t.Errorf("%#q gave %+v, which reads back as %+v, %+v", text, tag, again, mistake)
		}
	})
}
