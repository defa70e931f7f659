package core

import (
	"sync"
	"sync/atomic"

	"github.com/strut/strut/internal/prim"
)

// A parameter that is used again and again by a product, and by nothing else, is rearranged for
// that product. The packed form takes the place of the ordinary one, so it costs no memory and
// cannot be stale: any other use, a read or a write, first turns it back.
//
// Neither form is ever freed by hand, since a kernel in another goroutine may still be reading it.

// firstPatience is how many products in a row come before a weight is packed.
const firstPatience = 2

// packedAway is the memory of a storage while it is packed.
var packedAway = new(prim.Memory)

type packing struct {
	sync.Mutex              // is held while the form changes
	products   atomic.Int64 // since the last other use
	// reversals makes each packing wait four times as long as the one before, so that a program
	// that alternates, as training with evaluation does, soon stops paying for it.
	reversals int
	form      atomic.Pointer[packedForm]
}

type packedForm struct {
	prim.Weight
	packer prim.WeightPacker
}

// NeedReadable makes the checks of View, but leaves a packed weight as it is.
func (t *Tensor) NeedReadable() {
	if t.storage.noted().packing.Load() == nil {
		t.View()
	} else {
		t.checkRead()
	}
}

// Weight is View for a product that can take t as packer rearranges it.
func (t *Tensor) Weight(packer prim.WeightPacker) prim.Weight {
	s := t.storage
	if !s.Owned() || !t.FillsStorage() {
		return prim.Weight{View: t.View()}
	}
	t.checkRead()
	notes := s.note()
	if notes.packing.Load() == nil {
		notes.packing.CompareAndSwap(nil, new(packing))
	}
	p := notes.packing.Load()
	if form := p.form.Load(); form != nil && form.Equal(t.layout) {
		return form.Weight
	}
	return p.countProduct(t, packer)
}

func (p *packing) countProduct(t *Tensor, packer prim.WeightPacker) prim.Weight {
	p.Lock()
	defer p.Unlock()
	if form := p.form.Load(); form != nil && form.Equal(t.layout) {
		return form.Weight
	}
	dense := prim.View{Layout: t.layout, Memory: p.unpack(t.storage), DType: t.dtype}
	isMapped := dense.Memory.Owner != nil // it would stay in memory beside the copy
	if isMapped || p.products.Add(1) <= firstPatience<<(2*p.reversals) {
		return prim.Weight{View: dense}
	}
	packed := prim.Weight{View: dense, Packed: true}
	packed.Memory = packer.PackWeight(dense)
	p.form.Store(&packedForm{packed, packer})
	t.storage.memory.Store(packedAway)
	abandon(t.storage.bytes)
	return packed
}

// unpack returns the ordinary memory of s. It needs the lock.
func (p *packing) unpack(s *Storage) *prim.Memory {
	if form := p.form.Load(); form != nil {
		dense := form.View
		dense.Memory = s.backend.Alloc(s.bytes)
		form.packer.UnpackWeight(dense, form.Memory)
		s.memory.Store(dense.Memory)
		p.form.Store(nil)
		p.products.Store(0)
		p.reversals++
		abandon(s.bytes)
	}
	return s.memory.Load()
}

// elements returns the memory of s for any use but a product's.
func (s *Storage) elements() *prim.Memory {
	memory := s.memory.Load() // first: it may be packed away at any moment, but stays valid
	p := s.noted().packing.Load()
	if p == nil {
		return memory
	}
	p.Lock()
	defer p.Unlock()
	p.products.Store(0)
	return p.unpack(s)
}

// Packed reports whether s is in the form that a product rearranged it to.
func (s *Storage) Packed() bool { return s.memory.Load() == packedAway }
