package pool

// An arena carves blocks out of segments, which are what the driver hands out.
type arena struct {
	// A new segment's size, if the request and the device allow it, lies between these.
	least, most int64

	free           *gaps
	reserved, idle int64 // the bytes of all spans, and of the free ones
}

// A span is a part of a segment. One without neighbours is a whole segment.
type span struct {
	arena         *arena
	address       uint64
	bytes         int64
	before, after *span
	isFree        bool
	node          gaps // its place among the free spans, while it is one
}

// nextSegment doubles the arena, and has room for many blocks like the one asked for.
func (a *arena) nextSegment(request int64) int64 {
	return min(max(a.reserved, 16*request, a.least), a.most)
}

func (a *arena) addSegment(address uint64, bytes int64) {
	a.reserved += bytes
	a.list(&span{arena: a, address: address, bytes: bytes})
}

// dropUnusedSegments returns the segments that are wholly free, and forgets them.
func (a *arena) dropUnusedSegments() (dropped []*span) {
	for _, s := range a.free.appendTo(nil) {
		if s.before == nil && s.after == nil {
			a.unlist(s)
			a.reserved -= s.bytes
			dropped = append(dropped, s)
		}
	}
	return dropped
}

// carve takes a free span for use, cut down to so many bytes.
func (s *span) carve(bytes int64) {
	s.arena.unlist(s)
	if s.bytes == bytes {
		return
	}
	rest := &span{arena: s.arena, address: s.address + uint64(bytes), bytes: s.bytes - bytes}
	link(rest, s.after)
	link(s, rest)
	s.bytes = bytes
	s.arena.list(rest)
}

// restore frees a span, and joins it with its free neighbours.
func (s *span) restore() {
	if before := s.before; before != nil && before.isFree {
		s.arena.unlist(before)
		before.swallow(s)
		s = before
	}
	if after := s.after; after != nil && after.isFree {
		s.arena.unlist(after)
		s.swallow(after)
	}
	s.arena.list(s)
}

func (s *span) swallow(next *span) {
	s.bytes += next.bytes
	link(s, next.after)
}

func link(s, next *span) {
	if s.after = next; next != nil {
		next.before = s
	}
}

func (a *arena) list(s *span) {
	a.free = a.free.with(s)
	a.idle += s.bytes
	s.isFree = true
}

func (a *arena) unlist(s *span) {
	a.free = a.free.without(s)
	a.idle -= s.bytes
	s.isFree = false
}
