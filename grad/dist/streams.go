package dist

import (
	"bytes"

	"github.com/strut/strut/internal/ranks"
	"github.com/strut/strut/module"
	"github.com/strut/strut/tensor"
)

// The other ranks' random streams are derived from rank 0's anew at every step. So ranks draw
// different masks and noise, and yet a checkpoint from rank 0 holds the position of all.

// streamsOf returns the default generator and the streams of the model.
func (w *World) streamsOf(model module.Module) []*tensor.Generator {
	streams := []*tensor.Generator{w.generator}
	for _, stream := range module.Streams(model) {
		streams = append(streams, stream)
	}
	return streams
}

// appendPositions adds the position of each stream to body.
func appendPositions(body []byte, streams ...*tensor.Generator) []byte {
	for _, stream := range streams {
		position, _ := stream.MarshalBinary() // cannot fail
		body = append(body, position...)
	}
	return body
}

// deriveStreams sets this rank's streams from the positions of rank 0's. The first is the
// default generator.
func (w *World) deriveStreams(positions []byte, streams ...*tensor.Generator) {
	size := len(positions) / len(streams)
	w.derivedFrom = bytes.Clone(positions[:size])
	if w.Rank() == 0 {
		return
	}
	ranks.Salt.Store(tensor.NewGenerator(uint64(w.Rank())).Uint64())
	for i, stream := range streams {
		var first tensor.Generator
		_ = first.UnmarshalBinary(positions[i*size:][:size]) // fails only for another length
		_ = stream.UnmarshalBinary(appendPositions(nil, tensor.NewGenerator(first.Uint64()+uint64(w.Rank()))))
	}
}

// endOnFirst shares the failure of OnFirst's function, which may have saved a checkpoint. If
// rank 0 has drawn since the last step, the others' default generators follow as they will
// on a resume.
func (w *World) endOnFirst(failure error) error {
	var position []byte
	if w.derivedFrom != nil {
		position = appendPositions(nil, w.generator)
	}
	all, err := w.exchange("the end of OnFirst", position, failure)
	if err == nil && !bytes.Equal(all[0], w.derivedFrom) {
		w.deriveStreams(all[0], w.generator)
	}
	return err
}
