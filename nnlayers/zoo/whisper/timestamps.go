package whisper

import (
	"math"
	"slices"
	"time"
)

func (c controls) isTimestamp(id int64) bool { return c.NoTimestamps != nil && id > *c.NoTimestamps }

// orderTimestamps bans the tokens that would break the form <time> text <time> <time> text <time>,
// or let time run backward.
func (j *job) orderTimestamps(written []int64, scores []float32) {
	upTo := func(id int64) int { return int(min(max(id, 1), int64(len(scores)))) }
	zero := upTo(*j.NoTimestamps + 1)
	others, times := scores[:zero], scores[zero:]
	ban(others[zero-1:])
	n := len(written)
	afterTime := n > 0 && j.isTimestamp(written[n-1])
	closed := afterTime && n > 1 && !j.isTimestamp(written[n-2])
	switch {
	case n == 0:
		ban(others)
		if j.MaxFirstTimestamp != nil {
			ban(scores[upTo(int64(zero+*j.MaxFirstTimestamp+1)):])
		}
	case closed: // the next segment opens, or the text ends
		ban(scores[:upTo(j.settings.Ends[0])])
	case afterTime:
		ban(times)
	}
	for _, id := range slices.Backward(written) {
		if j.isTimestamp(id) {
			if !closed { // a segment may open when the last closed, but must not be empty
				id++
			}
			ban(scores[zero:upTo(id)])
			break
		}
	}
	// The chance of a timestamp is spread over many tokens, so their sum competes with the best other.
	best, odds := slices.Max(others), 0.0
	for _, score := range times {
		odds += math.Exp(float64(score - best))
	}
	if odds > 1 {
		ban(others)
	}
}

// split cuts the tokens of the window that begins at the frame first into segments, and returns the
// frame at which the next window begins. Speech that runs past the window's end is left for that.
func (j *job) split(ids []int64, first int) (segments []Segment, next int) {
	ended := len(ids) > 0 && slices.Contains(j.settings.Ends, ids[len(ids)-1])
	if ended {
		ids = ids[:len(ids)-1]
	}
	frameOf := func(id int64) int { return first + framesPerState*int(id-*j.NoTimestamps-1) }
	windowEnd := min(first+j.model.windowFrames(), j.frames)
	start, from := first, 0
	next = first
	for i, id := range ids {
		closes := i+1 < len(ids) && j.isTimestamp(id) && j.isTimestamp(ids[i+1])
		if closes && frameOf(id) > first {
			if j.isTimestamp(ids[from]) {
				start = frameOf(ids[from])
			}
			next = frameOf(id)
			segments, from = append(segments, j.segment(start, next, ids[from:i])), i+1
		}
	}
	rest, end := ids[from:], windowEnd
	if len(segments) > 0 {
		if isClosed := len(rest) > 1 && j.isTimestamp(rest[len(rest)-1]); !isClosed {
			return segments, next
		}
		start = frameOf(rest[0])
	}
	if n := len(rest); n > 0 && j.isTimestamp(rest[n-1]) && frameOf(rest[n-1]) > first {
		end = frameOf(rest[n-1])
	}
	last := j.segment(start, end, rest)
	last.Unfinished = !ended
	return append(segments, last), windowEnd
}

func (j *job) segment(firstFrame, endFrame int, ids []int64) Segment {
	mel := j.model.Mel
	at := func(frame int) time.Duration {
		return time.Duration(frame) * (time.Duration(mel.Hop) * time.Second / time.Duration(mel.Rate))
	}
	text := slices.DeleteFunc(slices.Clone(ids), j.isTimestamp)
	return Segment{Start: at(firstFrame), End: at(endFrame), IDs: text}
}
