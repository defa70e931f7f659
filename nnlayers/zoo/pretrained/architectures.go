package pretrained

import (
	"github.com/strut/strut/nnlayers/zoo/arch"
	"github.com/strut/strut/nnlayers/zoo/bart"
	"github.com/strut/strut/nnlayers/zoo/bert"
	"github.com/strut/strut/nnlayers/zoo/gpt2"
	"github.com/strut/strut/nnlayers/zoo/llama"
	"github.com/strut/strut/nnlayers/zoo/modernbert"
	"github.com/strut/strut/nnlayers/zoo/resnet"
	"github.com/strut/strut/nnlayers/zoo/t5"
	"github.com/strut/strut/nnlayers/zoo/vit"
	"github.com/strut/strut/nnlayers/zoo/whisper"
)

// architectures are those that Load and Save know without being told.
var architectures = arch.List{
	bart.Architecture,
	bert.Architecture,
	gpt2.Architecture,
	llama.Architecture,
	modernbert.Architecture,
	resnet.Architecture,
	t5.Architecture,
	whisper.Architecture,
	resnet.BodyArchitecture,
	vit.Architecture,
}
