package core

import (
	"fmt"

	"github.com/strut/strut/internal/prim"
)

// A Portion marks a parameter of a model that grad/dist has divided among ranks. It stores a
// shard of its rows or, in a pipeline, all rows on one rank and none on the others.
type Portion interface {
	// Value returns the whole parameter, given its stored tensor or an alias of that.
	Value(stored *Tensor) *Tensor
	IsShard() bool
	WholeShape() []int
	Rank() int
	Size() int
	// Exchange returns every rank's number, or on all ranks the failure of one. It is collective.
	Exchange(call string, number float64, failure error) ([]float64, error)
}

// Portion returns nil unless t is on the storage of a divided model's parameter.
func (t *Tensor) Portion() Portion { return t.storage.noted().portion }

// SetPortion marks t's storage, and each that replaces it. Nothing else may be using t.
func (t *Tensor) SetPortion(p Portion) { t.storage.note().portion = p }

// RefuseDivided returns an error if t, which has the given key, is a portion of a parameter.
func (t *Tensor) RefuseDivided(key, advice string) error {
	if t.Portion() == nil {
		return nil
	}
	return fmt.Errorf("%q is of a model that is divided among ranks; %s", key, advice)
}

// A Source can fill a storage again after it was released. So a gathered parameter need not stay
// in memory from the forward pass, which saves it, to the backward pass, which reads it.
type Source interface {
	// Fetch returns the elements of s in new memory.
	Fetch(s *Storage) *prim.Memory
	// MakeRoom may release storages that were fetched earlier. It is called only between ops.
	MakeRoom()
}

// NewFetched returns a read-only tensor with the dtype, device and marks of like, which gets its
// elements from source now and whenever it is read after a release.
func NewFetched(like *Tensor, shape []int, source Source) *Tensor {
	layout := prim.RowMajor(shape...)
	s := &Storage{backend: like.Backend(), bytes: layout.Numel * like.dtype.Size()}
	s.note().source = source
	s.fetchBetweenOps()
	return &Tensor{layout: layout, storage: s, dtype: like.dtype, mode: like.mode, readOnly: true}
}

func (s *Storage) hasSource() bool { return s.noted().source != nil }

// fetch fills s if it was released and has a source.
func (s *Storage) fetch() {
	if s.Released() && s.hasSource() {
		s.memory.Store(s.noted().source.Fetch(s))
	}
}

func (s *Storage) fetchBetweenOps() {
	if s.Released() && s.hasSource() {
		s.noted().source.MakeRoom()
		s.fetch()
	}
}
