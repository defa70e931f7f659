package main

// A Step is one vector's worth of a sweep.
type Step struct {
	// slot is the step's place in the unrolled loop, for choosing among independent accumulators.
	slot  int
	index Int
	tail  *Tail
}

// sweep runs body over n elements, unroll vectors per turn, and the last few under a mask. It
// leaves n as it was.
func sweep(n Int, unroll int, body func(s Step)) {
	sweepTurns(n, unroll, body, func(index Int) {
		for slot := range unroll {
			body(Step{slot: slot, index: index})
		}
	})
}

// sweepInterleaved is sweep with the instructions of the unrolled steps taking
// turns; see interleaved.
func sweepInterleaved(n Int, body func(s Step)) {
	sweepTurns(n, ways, body, func(index Int) { interleave(func() { body(Step{index: index}) }) })
}

func sweepTurns(n Int, unroll int, body func(s Step), unrolled func(index Int)) {
	left, index := copyInt(n), copyInt(imm(0))
	if unroll > 1 {
		countDown(left, unroll*lanes(), func() {
			unrolled(index)
			index.add(imm(unroll * vectorBytes()))
		})
	}
	countDown(left, lanes(), func() {
		body(Step{index: index})
		index.add(imm(vectorBytes()))
	})
	when(left, gt, imm(0), func() {
		body(Step{index: index, tail: &Tail{left, target.firstLanes(left)}})
	})
}

// in is the step's address in the array that starts at base.
func (s Step) in(base Int) Addr { return at(base, s.slot*vectorBytes()).indexed(s.index) }

// load gives zero in lanes past the end.
func (s Step) load(base Int) Vec {
	if s.tail != nil {
		return target.loadTail(s.in(base), *s.tail)
	}
	return load(s.in(base))
}

func (s Step) store(base Int, v Vec) {
	if s.tail != nil {
		target.storeTail(s.in(base), v, *s.tail)
	} else {
		store(s.in(base), v)
	}
}

// padded is v with filler in the lanes past the end.
func (s Step) padded(v, filler Vec) Vec {
	if s.tail != nil {
		return choose(s.tail.mask, v, filler)
	}
	return v
}

// operands gives the routine's parameters at a step, by name: a slice's elements, or a
// float in every lane.
type operands struct {
	Step
	slices  map[string]Int
	scalars map[string]Vec
}

func (o operands) get(name string) Vec {
	if v, ok := o.scalars[name]; ok {
		return v
	}
	return o.load(o.slices[current.param(name).name])
}

func (o operands) set(name string, v Vec) { o.store(o.slices[current.param(name).name], v) }

// sweepOperands sweeps the length of the first parameter, in a routine that takes only
// slices and floats.
func sweepOperands(unroll int, body func(o operands)) {
	n, step := overOperands(body)
	sweep(n, unroll, step)
}

// interleaveOperands is the same with sweepInterleaved.
func interleaveOperands(body func(o operands)) { sweepInterleaved(overOperands(body)) }

func overOperands(body func(o operands)) (n Int, step func(Step)) {
	o := operands{slices: map[string]Int{}, scalars: map[string]Vec{}}
	for _, p := range current.params {
		if p.isSlice() {
			o.slices[p.name] = pointer(p.name)
		} else {
			o.scalars[p.name] = floatArg(p.name)
		}
	}
	return length(current.params[0].name), func(s Step) {
		o.Step = s
		body(o)
	}
}

// elementwise is the body of a routine that sets its first parameter to f of the others, in order.
func elementwise(f func(in ...Vec) Vec) func() {
	return func() {
		interleaveOperands(func(o operands) {
			var in []Vec
			for _, p := range current.params[1:] {
				in = append(in, o.get(p.name))
			}
			o.set(current.params[0].name, f(in...))
		})
	}
}

func map1(f func(x Vec) Vec) func() {
	return elementwise(func(in ...Vec) Vec { return f(in[0]) })
}

func map2(f func(a, b Vec) Vec) func() {
	return elementwise(func(in ...Vec) Vec { return f(in[0], in[1]) })
}

func map3(f func(a, b, c Vec) Vec) func() {
	return elementwise(func(in ...Vec) Vec { return f(in[0], in[1], in[2]) })
}

// function1 and function2 are routines for a function of many instructions. They have fewer
// copies of it than sweepInterleaved makes: all that is left after the turns goes under a mask.
func function1(name, value string, f func(x Vec) Vec) routine {
	return function(name+"(dst, x []T)", value, func(o operands) Vec { return f(o.get("x")) })
}

func function2(name, value string, f func(a, b Vec) Vec) routine {
	return function(name+"(dst, a, b []T)", value,
		func(o operands) Vec { return f(o.get("a"), o.get("b")) })
}

func function(signature, value string, f func(o operands) Vec) routine {
	return routine{signature: signature, doc: "sets dst to " + value + ".", body: func() {
		ways = min(ways, 2)
		left, step := overOperands(func(o operands) { o.set("dst", f(o)) })
		index := copyInt(imm(0))
		countDown(left, ways*lanes(), func() {
			interleave(func() { step(Step{index: index}) })
			index.add(imm(ways * vectorBytes()))
		})
		while(left, gt, imm(0), func() {
			step(Step{index: index, tail: &Tail{left, target.firstLanes(left)}})
			index.add(imm(vectorBytes()))
			left.sub(imm(lanes()))
		})
	}}
}

// mixed is a routine that sets its first slice to f of the others, whose elements may differ in
// size. It takes whole vectors, and leaves the last few elements to its twin.
func mixed(signature, doc string, f func(in ...Vec) Vec, storages ...storage) routine {
	return routine{signature: signature, doc: doc, wholeVectors: true, body: func() {
		left := length(current.params[0].name)
		var cursors []Int
		for _, p := range current.params {
			cursors = append(cursors, pointer(p.name))
		}
		step := func() {
			var in []Vec
			for i := 1; i < len(cursors); i++ {
				in = append(in, loadAs(storages[i], at(cursors[i], 0)))
			}
			storeAs(storages[0], at(cursors[0], 0), f(in...))
		}
		loop := func(vectors int, body func()) {
			countDown(left, vectors*lanes(), func() {
				body()
				for i, cursor := range cursors {
					cursor.add(imm(vectors * lanes() * storages[i].size()))
				}
			})
		}
		loop(ways, func() { interleave(step) })
		loop(1, step)
	}}
}

// reduction is the body of a routine that returns a float. step updates one of several
// accumulators, which start as initial and are merged by combine.
func reduction(initial float64, combine func(a, b Vec) Vec, step func(o operands, total Vec)) func() {
	return func() {
		totals := variables(4, num(initial))
		sweepOperands(len(totals), func(o operands) { step(o, totals[o.slot]) })
		result(acrossLanes(fold(totals, combine), combine))
	}
}
