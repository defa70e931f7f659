package dist

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/internal/inner"
	"github.com/strut/strut/module"
	"github.com/strut/strut/tensor"
)

// An edition identifies the values of a buffer: a write or an assignment gives another.
type edition struct {
	storage *core.Storage
	version uint64
}

func editionOf(t *tensor.Tensor) edition {
	return edition{inner.Of(t).Storage(), inner.Of(t).Storage().Version()}
}

// savedBuffers leaves out the transient ones, which may be a rank's own.
func savedBuffers(entries []module.Entry) []module.Entry {
	return slices.DeleteFunc(entries, func(e module.Entry) bool {
		return e.Parameter != nil || e.Transient
	})
}

func (r *Replica) noteEqual(buffers []module.Entry) {
	r.equalAt = make(map[string]edition, len(buffers))
	for _, e := range buffers {
		r.equalAt[e.Keys[0]] = editionOf(e.Tensor)
	}
}

// shareBuffers gives all ranks rank 0's values of the buffers that some rank has changed.
func (r *Replica) shareBuffers() error {
	w := r.world
	entries, err := module.Entries(r.model)
	buffers := savedBuffers(entries)
	// One that has another shape on some rank, or is nil there, cannot take rank 0's values.
	var layout []byte
	for _, e := range buffers {
		layout = fmt.Appendf(layout, "%q (%v%v)\n", e.Keys[0], e.Tensor.DType(), e.Tensor.Shape())
	}
	changed := flagsOf(buffers, func(e module.Entry) bool {
		return r.equalAt[e.Keys[0]] != editionOf(e.Tensor)
	})
	all, err := w.exchange("the end of Backward", slices.Concat(layout, changed), err)
	if err != nil {
		return err
	}
	for rank, theirs := range all {
		if len(theirs) != len(layout)+len(changed) || !bytes.HasPrefix(theirs, layout) {
			return w.compareLines("comparing the buffers", layout, nil, "dist: the ranks' buffers differ: rank 0 has %s "+
				`where rank %d has %s; tag one that is each rank's own nn:"buffer,transient"`)
		}
		all[rank] = theirs[len(layout):]
	}
	if stale := flaggedByAny(buffers, all); len(stale) > 0 {
		err = w.share("copying the buffers", w.copyValues(stale))
	}
	r.noteEqual(buffers)
	return err
}

// copyValues gives entries rank 0's values, in one message. It sends that even after a
// failure, so that no rank is left waiting.
func (w *World) copyValues(entries []module.Entry) (failure error) {
	bytesOf := func(e module.Entry) int { return e.Tensor.Numel() * e.Tensor.DType().Size() }
	var own bytes.Buffer
	size := 0
	for _, e := range entries {
		size += bytesOf(e)
		failure = cmp.Or(failure, try(func() error { _, err := e.Tensor.WriteTo(&own); return err }))
	}
	first := make([]byte, size)
	copy(first, own.Bytes())
	if failure = cmp.Or(failure, w.await(func() { w.comm.Broadcast(first) })); failure != nil {
		return failure
	}
	return try(func() error {
		for _, e := range entries {
			t, theirs := e.Tensor, first[:bytesOf(e)]
			if first = first[len(theirs):]; bytes.Equal(theirs, own.Next(len(theirs))) {
				continue // an equal buffer may be one that cannot be written
			}
			values, err := tensor.Factory{DType: t.DType(), Device: t.Device()}.Read(bytes.NewReader(theirs), t.Shape()...)
			if err != nil {
				return err
			}
			t.Detach().CopyFrom(values)
		}
		return nil
	})
}
