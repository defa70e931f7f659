package main

// These double or halve the width of values, by the size in bytes of the narrower kind.
var (
	widenWords = map[int]encoding{
		1: {0x2f08a400, "uxtl v%d.8h, v%d.8b"},
		2: {0x2f10a400, "uxtl v%d.4s, v%d.4h"},
		4: {0x2f20a400, "uxtl v%d.2d, v%d.2s"},
	}
	narrowWords = map[int]encoding{
		1: {0x0e212800, "xtn v%d.8b, v%d.8h"},
		2: {0x0e612800, "xtn v%d.4h, v%d.4s"},
		4: {0x0ea12800, "xtn v%d.2s, v%d.2d"},
	}
	widenFloats = map[int]encoding{
		2: {0x0e217800, "fcvtl v%d.4s, v%d.4h"},
		4: {0x0e617800, "fcvtl v%d.2d, v%d.2s"},
	}
	narrowFloats = map[int]encoding{
		2: {0x0e216800, "fcvtn v%d.4h, v%d.4s"},
		4: {0x0e616800, "fcvtn v%d.2s, v%d.2d"},
	}
	// partialMoves are by the number of bytes. Go's assembler has none for two.
	partialMoves = map[int]string{4: "FMOVS", 8: "FMOVD"}
)

func (m *neon) loadAs(s storage, from Addr) Vec {
	v, steps := m.newVec(), widenWords
	if s == asFloat16 || s == asFloat32 {
		steps = widenFloats
	}
	if move, ok := partialMoves[lanes()*s.size()]; ok {
		m.read(move, from, "F", v.id)
	} else {
		pair := m.newInt()
		m.read("MOVHU", from, "R", pair.id)
		m.emit("FMOVD R%d, F%d", pair.id, v.id)
	}
	for size := s.size(); size < laneBytes(); size *= 2 {
		v = m.compute(steps[size], v)
	}
	return v
}

func (m *neon) storeAs(s storage, to Addr, src Vec) {
	steps := narrowWords
	if s == asFloat16 || s == asFloat32 {
		steps = narrowFloats
	}
	for size := laneBytes() / 2; size >= s.size(); size /= 2 {
		src = m.compute(steps[size], src)
	}
	if move, ok := partialMoves[lanes()*s.size()]; ok {
		m.write(move, "F", src.id, to)
	} else {
		pair := m.newInt()
		m.emit("FMOVD F%d, R%d", src.id, pair.id)
		m.write("MOVH", "R", pair.id, to)
	}
}
