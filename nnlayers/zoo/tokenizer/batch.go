package tokenizer

import "github.com/strut/strut/tensor"

// Padding says how encodings are brought to one length. The zero value pads to the longest.
type Padding struct {
	// Side is where the padding goes. Decoders generate from batches that are padded on the left.
	Side Side
	// Length is the least length of a row.
	Length int
	// Multiple rounds the length up, unless it is 0.
	Multiple int
	// ID is the padding. If it is nil, that is the [PAD] token, or else [EOS], or else 0.
	ID *int64
}

// A Batch holds tensors [encodings, length] on the CPU.
type Batch struct {
	IDs, TypeIDs *tensor.Tensor // int64
	Mask         *tensor.Tensor // bool, false at the padding
}

// Pad makes a batch of encodings for a model. Its types are all 0 where transformers gives the
// model none: if model_input_names, or else the tokenizer's class, leaves out token_type_ids.
func (t *Tokenizer) Pad(encodings []Encoding, p Padding) Batch {
	length := max(p.Length, 0)
	for _, e := range encodings {
		length = max(length, len(e.IDs))
	}
	if p.Multiple > 0 {
		length = (length + p.Multiple - 1) / p.Multiple * p.Multiple
	}
	pad, ok := t.Special(PAD)
	if !ok {
		pad, _ = t.Special(EOS)
	}
	rows := len(encodings)
	ids, types, mask := make([]int64, rows*length), make([]int64, rows*length), make([]bool, rows*length)
	for i := range ids {
		ids[i], types[i] = valueOr(p.ID, pad), t.padType
	}
	for row, e := range encodings {
		start := row * length
		if p.Side.or(t.padSide) == Left {
			start += length - len(e.IDs)
		}
		copy(ids[start:], e.IDs)
		copy(types[start:], e.TypeIDs)
		for i := range e.IDs {
			mask[start+i] = true
		}
	}
	if !t.givesTypes {
		clear(types)
	}
	return Batch{
		IDs:     tensor.FromSlice(ids, rows, length),
		TypeIDs: tensor.FromSlice(types, rows, length),
		Mask:    tensor.FromSlice(mask, rows, length),
	}
}
