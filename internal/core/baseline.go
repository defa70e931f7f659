package core

// A baseline tells whether a model's tensor still has its base values: those that a program gets
// again by building the model and loading its weights. A file of adapters leaves such tensors out.
//
// A storage gets its baseline when it is loaded or frozen, so that the writes of a constructor do
// not count as changes. A baseline is replaced, never changed.
type baseline struct {
	version uint64 // of the storage, while it has the base values
	loaded  bool   // the base values came from a file
	left    bool   // the tensor has had other values, whatever the version says
}

// LeftBase reports whether t has been trained, or written since it was loaded or frozen.
func (t *Tensor) LeftBase() bool {
	if b := t.storage.noted().baseline.Load(); b != nil {
		return b.left || b.version != t.storage.Version()
	}
	// A buffer moves without a gradient.
	return t.storage.Version() > 0 && (t.leaf == nil || t.leaf.reached.Load())
}

// HasLoadedBase reports whether t's base values came from a file.
func (t *Tensor) HasLoadedBase() bool {
	b := t.storage.noted().baseline.Load()
	return b != nil && b.loaded
}

// SetBaseline sets what [Tensor.HasLoadedBase] reports, and what [Tensor.LeftBase] does until the
// next write.
func (t *Tensor) SetBaseline(loaded, left bool) {
	t.storage.note().baseline.Store(&baseline{
		version: t.storage.Version(), loaded: loaded, left: left,
	})
}

// CopyBaseline passes the baseline of original on to t, a new copy of it.
func (t *Tensor) CopyBaseline(original *Tensor) {
	if left := original.LeftBase(); left || original.storage.noted().baseline.Load() != nil {
		t.SetBaseline(original.HasLoadedBase(), left)
	}
}
