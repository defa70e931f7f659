package seq2seq

import (
	"github.com/strut/strut/nnlayers/kit"
	"github.com/strut/strut/nnlayers/zoo/internal/blocks"
	"github.com/strut/strut/tensor"
)

// A Memory is the encoder's output as the decoder's layers see it. It is projected once, and
// serves every step of a generation.
type Memory struct {
	keys, values []*tensor.Tensor // by layer, [batch, heads, length, head width]
	mask         *tensor.Tensor   // [batch, 1, 1, length], or nil
	// shared lets several rows in a run read one source, as the beams of a search do.
	shared bool
}

// NewMemory returns a memory with no layers, for sources with that mask, which may be nil.
func NewMemory(mask *tensor.Tensor) *Memory { return &Memory{mask: blocks.KeyMask(mask)} }

// Add takes the next layer's keys and values, [batch, length, heads·headWidth].
func (m *Memory) Add(keys, values *tensor.Tensor, headWidth int) {
	m.keys = append(m.keys, keys.Unflatten(-1, -1, headWidth).Transpose(1, 2).Contiguous())
	m.values = append(m.values, values.Unflatten(-1, -1, headWidth).Transpose(1, 2).Contiguous())
}

// Attend keeps the shape of a layer's queries, [batch, length, heads·headWidth].
func (m *Memory) Attend(layer int, queries *tensor.Tensor, o tensor.AttentionOptions) *tensor.Tensor {
	keys := m.keys[layer]
	if !m.shared && queries.Size(0) != keys.Size(0) {
		kit.Fail("seq2seq.Memory", nil, "the decoder has %d texts, and there are %d sources",
			queries.Size(0), keys.Size(0))
	}
	o.Mask = m.mask
	// Queries do not see each other here, so those of one source can stand in one row.
	heads := queries.Reshape(keys.Size(0), -1, keys.Size(1), keys.Size(3)).Transpose(1, 2)
	return heads.AttentionWith(keys, m.values[layer], o).Transpose(1, 2).Reshape(queries.Shape()...)
}

// pick returns the memory of some of the sources.
func (m *Memory) pick(sources []int64) *Memory {
	rows := tensor.FromSlice(sources).ToDevice(m.keys[0].Device())
	picked := new(Memory)
	for i := range m.keys {
		picked.keys = append(picked.keys, m.keys[i].IndexSelect(0, rows))
		picked.values = append(picked.values, m.values[i].IndexSelect(0, rows))
	}
	if m.mask != nil {
		picked.mask = m.mask.IndexSelect(0, rows)
	}
	return picked
}
