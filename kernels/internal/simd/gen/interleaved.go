package main

// interleaved is a machine that repeats each vector instruction for several neighbouring
// vectors. A long chain of dependent instructions fills the processor's queues before it reaches
// the next vector; several chains side by side keep it busy. It suits straight code on
// consecutive elements. A variable from outside is shared by all the ways, so it may be
// accumulated into but not assigned.
type interleaved struct {
	machine
	ways   int
	copies map[int][]int // each way's register, by the first way's id
}

// each makes one register per way, and returns the id that stands for them all.
func (m interleaved) each(produce func(way int) int) int {
	ids := make([]int, m.ways)
	for way := range ids {
		ids[way] = produce(way)
	}
	m.copies[ids[0]] = ids
	return ids[0]
}

func (m interleaved) eachVec(produce func(way int) Vec) Vec {
	return Vec{id: m.each(func(way int) int { return produce(way).id })}
}

func (m interleaved) id(way, id int) int {
	if ids, ok := m.copies[id]; ok {
		return ids[way]
	}
	return id
}

func (m interleaved) in(way int, v Vec) Vec { return Vec{m.id(way, v.id), v.bits} }

func (m interleaved) newVec() Vec { return m.eachVec(func(int) Vec { return m.machine.newVec() }) }

func (m interleaved) assign(dst, src Vec) {
	if m.copies[dst.id] == nil {
		panic("interleaved steps assign to a shared variable")
	}
	for w := range m.ways {
		m.machine.assign(m.in(w, dst), m.in(w, src))
	}
}

func (m interleaved) accumulate(sum, a, b Vec) {
	for w := range m.ways {
		m.machine.accumulate(m.in(w, sum), m.in(w, a), m.in(w, b))
	}
}

func (m interleaved) binary(op vecOp, a, b Vec) Vec {
	return m.eachVec(func(w int) Vec { return m.machine.binary(op, m.in(w, a), m.in(w, b)) })
}

func (m interleaved) unary(op vecOp, a Vec) Vec {
	return m.eachVec(func(w int) Vec { return m.machine.unary(op, m.in(w, a)) })
}

func (m interleaved) shift(op vecOp, a Vec, bits int) Vec {
	return m.eachVec(func(w int) Vec { return m.machine.shift(op, m.in(w, a), bits) })
}

func (m interleaved) fma(a, b, c Vec) Vec {
	return m.eachVec(func(w int) Vec { return m.machine.fma(m.in(w, a), m.in(w, b), m.in(w, c)) })
}

func (m interleaved) compare(a Vec, r relation, b Vec) Mask {
	return Mask{m.each(func(w int) int { return m.machine.compare(m.in(w, a), r, m.in(w, b)).id })}
}

func (m interleaved) choose(mask Mask, yes, no Vec) Vec {
	return m.eachVec(func(w int) Vec {
		return m.machine.choose(Mask{m.id(w, mask.id)}, m.in(w, yes), m.in(w, no))
	})
}

func (m interleaved) load(from Addr) Vec {
	return m.eachVec(func(w int) Vec { return m.machine.load(from.plus(w * vectorBytes())) })
}

func (m interleaved) store(to Addr, src Vec) {
	for w := range m.ways {
		m.machine.store(to.plus(w*vectorBytes()), m.in(w, src))
	}
}

func (m interleaved) loadAs(s storage, from Addr) Vec {
	return m.eachVec(func(w int) Vec { return m.machine.loadAs(s, from.plus(w*lanes()*s.size())) })
}

func (m interleaved) storeAs(s storage, to Addr, src Vec) {
	for w := range m.ways {
		m.machine.storeAs(s, to.plus(w*lanes()*s.size()), m.in(w, src))
	}
}

// interleave runs body for several vectors side by side.
func interleave(body func()) {
	single := target
	target = interleaved{single, ways, map[int][]int{}}
	body()
	target = single
}
