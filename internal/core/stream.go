package core

import "sync"

// A Position is where a counter-based random stream stands.
type Position struct {
	Key, Block uint64
	Forks      uint64 // since the position was last set
}

// A Stream is the state of a random generator, which a checkpoint can replay.
type Stream struct {
	mu       sync.Mutex
	position Position
}

// NewStream returns a stream that stands at position.
func NewStream(position Position) Stream { return Stream{position: position} }

// Move lets change move the stream, and returns where it stood before. During a replay it
// moves nothing, and returns what it did in the first run.
func (s *Stream) Move(mode *Mode, change func(*Position)) Position {
	return s.move(mode.inForce(tapeMark), change)
}

func (s *Stream) move(tape *Mark, change func(*Position)) Position {
	if run := tape.running(); run != nil {
		return run.draw(s, func() Position { return s.move(tape.outer, change) })
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	before := s.position
	change(&s.position)
	return before
}
