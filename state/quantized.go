package state

import (
	"fmt"
	"slices"
	"strings"

	"github.com/strut/strut/module"
	"github.com/strut/strut/state/internal/stored"
	"github.com/strut/strut/tensor"
)

// Quantized quantizes weights one by one as they pass, so that they are never all in memory in
// floating point. Those at or under the paths in except are left as they are.
//
// A load quantizes what module.Quantize would. Without a model to ask, a save or a read takes
// each floating-point matrix whose key ends in "weight" and whose rows are whole blocks.
func Quantized(encoding tensor.Encoding, except ...string) Option {
	return option(func(s *settings) { s.quantize, s.except = &encoding, slices.Clone(except) })
}

// Compact lets a load keep the file's 16-bit matrices in 16 bits in a wider model, as the encoding
// tensor.F16 or tensor.BF16. It concerns the weights that module.Quantize would take.
func Compact() LoadOption { return loadOption(func(s *settings) { s.compact = true }) }

// Mapped lets a load map large tensors from the file in place of reading them, if they go
// unchanged into an uninitialized model or are quantized. The load is then nearly instant, and
// processes share the memory. Only Linux and macOS map; elsewhere the option does nothing.
//
// A write to such a weight stays in the process, and Strut may save over the file, since it
// replaces files. But no program may write into the file or shorten it while the model lives.
func Mapped() LoadOption { return loadOption(func(s *settings) { s.mapped = true }) }

// quantizations returns the encoding that [Quantized] gives each item outside a model.
func (s *settings) quantizations(items []item) ([]tensor.Encoding, error) {
	if s.quantize != nil && !s.quantize.Writable() {
		return nil, fmt.Errorf("cannot quantize to %v; choose Int8Rows, Q8_0 or Q4_0", *s.quantize)
	}
	encodings, chosen := make([]tensor.Encoding, len(items)), 0
	for i, it := range items {
		if encodings[i] = it.encoding(); s.quantizes(it) {
			encodings[i], chosen = *s.quantize, chosen+1
		}
	}
	if s.quantize != nil && chosen == 0 {
		return nil, fmt.Errorf(`there is nothing to quantize: no matrix has a key that ends in "weight" `+
			"and rows that %v can hold, in blocks of %d", *s.quantize, s.quantize.Block())
	}
	for i, first := range firstOfTies(items) {
		encodings[i] = encodings[first]
	}
	return encodings, nil
}

// readQuantized brings items into memory, in the encodings that [Quantized] gives them.
func (s *settings) readQuantized(items []item) error {
	encodings, err := s.quantizations(items)
	if err != nil {
		return err
	}
	for i, first := range firstOfTies(items) {
		switch it := &items[i]; {
		case encodings[i] == it.encoding():
		case it.tensor == nil:
			it.form.encoding = encodings[i]
			it.form.dtype, err = dtypeInMemory(it.dtype())
		case first != i:
			it.tensor = items[first].tensor
		default:
			err = guard(it.key, func() error { it.tensor = it.tensor.Quantize(encodings[i]); return nil })
		}
		if err != nil {
			return err
		}
	}
	return readAll(items)
}

func (s *settings) quantizes(it item) bool {
	holdsItem := func(path string) bool { return strings.HasPrefix(it.key+".", dotted(path)) }
	return s.quantize != nil && strings.HasSuffix(it.key, "weight") && it.fits(*s.quantize) &&
		!slices.ContainsFunc(s.except, holdsItem)
}

// fits reports whether the item is a matrix that can be stored in an encoding.
func (it item) fits(encoding tensor.Encoding) bool {
	_, err := stored.EncodedSize(it.dtype(), encoding, it.shape())
	return err == nil && len(it.shape()) == 2 && isFloat(it.dtype())
}

// markQuantizable finds the slots that [Quantized] or [Compact] concerns.
func (s *settings) markQuantizable(model module.Module, slots []*slot) error {
	if s.quantize == nil && !s.compact {
		return nil
	}
	encoding := tensor.F16
	if s.quantize != nil {
		encoding = *s.quantize
	}
	weights, err := module.Quantizable(model, encoding, s.except...)
	if err == nil && s.quantize != nil && len(weights) == 0 {
		return fmt.Errorf("there is nothing to quantize: no linear layer, attention or large embedding "+
			"has rows that %v can hold, in blocks of %d", encoding, encoding.Block())
	}
	chosen := make(map[*tensor.Tensor]bool, len(weights))
	for _, e := range weights {
		chosen[e.Tensor] = true
	}
	for _, slot := range slots {
		slot.quantizable = chosen[slot.tensor]
	}
	return err
}

var halfEncodings = map[stored.DType]tensor.Encoding{
	stored.Float16: tensor.F16, stored.BFloat16: tensor.BF16,
}

// encodingIn returns how a slot stores what a load gives it.
func (s *settings) encodingIn(slot *slot, it item) tensor.Encoding {
	switch half, isHalf := halfEncodings[it.dtype()]; {
	case slot.parameter == nil || slot.shared:
		return tensor.Dense
	case slot.quantizable && s.quantize != nil:
		return *s.quantize
	case it.encoding() != tensor.Dense:
		return it.encoding()
	case slot.quantizable && isHalf && slot.tensor.DType().Size() > 2:
		return half
	}
	return slot.tensor.Encoding()
}

// formIn returns how to read an item for a slot. A transform sees the file's own values.
func (s *settings) formIn(slot *slot, it item) form {
	encoding := s.encodingIn(slot, it)
	if len(s.transforms) > 0 && !sameBytes(it.stored, encoding) || !it.fits(encoding) {
		encoding = it.encoding()
	}
	if encoding == tensor.Dense || slot.parameter == nil {
		return form{mapped: s.mapped}
	}
	return form{encoding, slot.tensor.DType(), s.mapped}
}
