package modernbert

import (
	"github.com/strut/strut/grad"

	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers"
	"github.com/strut/strut/tensor"
)

// Attention is self-attention in both directions, over the whole text or the tokens nearby.
type Attention struct {
	module.Base
	QKV       *nnlayers.Linear `nn:",name=Wqkv"`
	Out       *nnlayers.Linear `nn:",name=Wo"`
	Drop      *nnlayers.Dropout
	headWidth int
	local     bool
	dropout   float64
	stream    *tensor.Generator
}

// A reach is what the layers of one type share in a pass.
type reach struct {
	rotation nnlayers.Rotation
	spans    []span
}

// A span is a run of queries, the run of keys that they may see, and the mask between them.
type span struct {
	queryStart, queryEnd, keyStart, keyEnd int
	mask                                   *tensor.Tensor
}

const queriesPerSpan = 128

// nearby returns spans in which each query sees the keys at most distance away that the mask, unless
// nil, allows. Short spans keep the work linear in the text's length.
func nearby(ids, mask *tensor.Tensor, distance int) (spans []span) {
	length := ids.Size(1)
	spanLength := queriesPerSpan
	if grad.Traced(ids) { // one span serves any length
		spanLength = length
	} else if length <= distance+1 {
		return []span{{0, length, 0, length, mask}}
	}
	positions := tensor.Factory{DType: tensor.Int64, Device: ids.Device()}.Arange(0, float64(length), 1)
	for start := 0; start < length; start += spanLength {
		s := span{queryStart: start, queryEnd: min(start+spanLength, length)}
		s.keyStart, s.keyEnd = max(start-distance, 0), min(s.queryEnd+distance, length)
		queries := positions.Slice(0, s.queryStart, s.queryEnd).Unsqueeze(1)
		s.mask = queries.Sub(positions.Slice(0, s.keyStart, s.keyEnd)).Abs().LeScalar(float64(distance))
		if mask != nil {
			s.mask = s.mask.LogicalAnd(mask.Slice(-1, s.keyStart, s.keyEnd))
		}
		spans = append(spans, s)
	}
	return spans
}

func (a *Attention) forward(x *tensor.Tensor, r reach) *tensor.Tensor {
	x = a.Received(x)
	// Each is [batch, heads, length, headWidth].
	qkv := a.QKV.Forward(x).Unflatten(-1, 3, -1, a.headWidth).Transpose(1, 3).Unbind(2)
	q, k, v := r.rotation.Apply(qkv[0]), r.rotation.Apply(qkv[1]), qkv[2]
	var options tensor.AttentionOptions
	if a.TrainingFor(x) {
		options.Dropout, options.Stream = a.dropout, a.stream
	}
	var pieces []*tensor.Tensor
	for _, s := range r.spans {
		options.Mask = s.mask
		keys, values := k.Slice(2, s.keyStart, s.keyEnd), v.Slice(2, s.keyStart, s.keyEnd)
		piece := q.Slice(2, s.queryStart, s.queryEnd).AttentionWith(keys, values, options)
		pieces = append(pieces, piece.Transpose(1, 2))
	}
	y := pieces[0]
	if len(pieces) > 1 {
		y = tensor.Cat(1, pieces...)
	}
	return a.Observed(a.Drop.Forward(a.Out.Forward(y.Flatten(2, 3))))
}
