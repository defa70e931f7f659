package dist

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
)

// leaving is what a rank is doing once its function has returned.
const leaving = "the end of Run"

// A header has one size whatever a rank is doing, so ranks can always exchange them: the
// name of the call, whether the body is an error's text, its length, and the body if it fits.
const (
	failedAt    = 23
	lengthAt    = 24
	bodyAt      = 32
	headerBytes = 128

	maxBodyBytes = 1 << 30
)

// exchange returns every rank's body, provided that all are in the same call and none
// brings a failure. Otherwise it fails on all. Nothing else is sent unless one came first.
func (w *World) exchange(call string, body []byte, failure error) (_ [][]byte, err error) {
	defer func() { w.failed = err != nil }()
	if w.ended != nil {
		return nil, cmp.Or(failure, w.ended)
	}
	if w.comm == nil {
		return [][]byte{body}, failure
	}
	if len(body) > maxBodyBytes {
		failure = fmt.Errorf("dist: %s takes at most 1 GiB from a rank, not %d bytes",
			call, len(body))
	}
	header := make([]byte, headerBytes)
	if copy(header[:failedAt], call); failure != nil {
		header[failedAt], body = 1, []byte(failure.Error())
	}
	binary.LittleEndian.PutUint64(header[lengthAt:], uint64(len(body)))
	copy(header[bodyAt:], body)
	var headers, bodies [][]byte
	if err := w.await(func() {
		headers = w.allGather(header)
		bodies = w.bodiesOf(headers, body)
	}); err != nil {
		return nil, cmp.Or(failure, err)
	}

	var outOfStep error
	for rank, theirs := range headers {
		if theirs[failedAt] != 0 && failure == nil {
			failure = fmt.Errorf("dist: rank %d failed: %s", rank, bodies[rank])
		}
		if theirCall := strings.TrimRight(string(theirs[:failedAt]), "\x00"); theirCall != call && outOfStep == nil {
			outOfStep = fmt.Errorf("dist: the ranks are out of step: rank %d is at %s and rank %d at %s; "+
				"all must make the same calls, also with an empty batch",
				w.Rank(), call, rank, theirCall)
		}
	}
	if failure = cmp.Or(failure, outOfStep); outOfStep != nil {
		w.ended = failure
	}
	if failure != nil {
		return nil, failure
	}
	return bodies, nil
}

// await makes calls of MPI, but gives up on them if the GPUs' network fails. The other ranks may
// not have noticed, and then hang behind their GPUs and never answer.
func (w *World) await(calls func()) error {
	if w.lost {
		return w.ended
	}
	if len(w.groups) == 0 {
		calls()
		return nil
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		calls()
	}()
	select {
	case <-done:
		return nil
	case <-w.network.Done():
		w.lose(fmt.Errorf("dist: rank %d lost the others: %w", w.Rank(), context.Cause(w.network)))
		return w.ended
	}
}

func (w *World) allGather(part []byte) [][]byte {
	all := make([]byte, len(part)*w.Size())
	w.comm.AllGather(all, part)
	return slices.Collect(slices.Chunk(all, len(part)))
}

// bodiesOf takes a second round if any body did not fit its header.
func (w *World) bodiesOf(headers [][]byte, own []byte) [][]byte {
	lengthOf := func(header []byte) int { return int(binary.LittleEndian.Uint64(header[lengthAt:])) }
	bodies, longest := make([][]byte, len(headers)), 0
	for rank, header := range headers {
		bodies[rank], longest = header[bodyAt:], max(longest, lengthOf(header))
	}
	if longest > headerBytes-bodyAt {
		padded := append(bytes.Clone(own), make([]byte, longest-len(own))...)
		bodies = w.allGather(padded)
	}
	for rank, header := range headers {
		bodies[rank] = bodies[rank][:lengthOf(header)]
	}
	return bodies
}

// share returns failure, or else that of another rank.
func (w *World) share(call string, failure error) error {
	_, err := w.exchange(call, nil, failure)
	return err
}

func appendFloats(body []byte, values ...float64) []byte {
	body, _ = binary.Append(body, binary.LittleEndian, values) // floats cannot fail
	return body
}

// cutFloats reads count values that appendFloats wrote.
func cutFloats(body []byte, count int) (values []float64, rest []byte) {
	values = make([]float64, count)
	read, _ := binary.Decode(body, binary.LittleEndian, values) // the ranks have agreed on the count
	return values, body[read:]
}
