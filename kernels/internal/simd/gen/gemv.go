package main

// The kernels here read B where it lies. dots and addRows wait on memory, which delivers most when
// several long runs are read side by side.

func init() {
	var routines []routine
	for _, f := range []numberFormat{
		{"", asLanes, same, false}, {"Float64", asLanes, same, true},
		{"Float16", asFloat16, same, false}, {"BFloat16", asShorts, fromBFloat16, false},
	} {
		kernel := func(name, params, doc string, body func()) routine {
			return routine{
				signature: name + f.suffix + params, doc: doc, body: body,
				double: f.double, flush: !f.double,
			}
		}
		routines = append(routines,
			kernel("dots", "(d *dotArgs)", "multiplies one or two vectors by rows.", f.dots),
			kernel("addRows", "(r *rowArgs)", "adds a weighted sum of rows.", f.addRows),
			kernel("strips", "(s *stripArgs)", "computes four rows of small products.", f.strips))
	}
	generate("gemm/vectors", routines...)
}

// A numberFormat is how B is stored. Runs of 16-bit numbers must be whole vectors.
type numberFormat struct {
	suffix  string
	storage storage
	widen   func(Vec) Vec
	double  bool
}

// bytes is the size of a vector of B in memory.
func (f numberFormat) bytes() int { return lanes() * f.storage.size() }

func (f numberFormat) load(from Addr, tail *Tail) Vec {
	if tail != nil {
		return target.loadTail(from, *tail)
	}
	return f.widen(loadAs(f.storage, from))
}

// sweep is the function of that name, with a cache line of B in each turn. It gives body the
// means to read the step's vector of a row of B.
func (f numberFormat) sweep(left Int, body func(s Step, read func(row Int) Vec)) {
	index, indexInB := copyInt(imm(0)), copyInt(imm(0))
	step := func(s Step) {
		body(s, func(row Int) Vec {
			from := at(row, s.slot*f.bytes()).indexed(indexInB)
			if s.slot == 0 && s.tail == nil {
				prefetch(from.plus(8 * cacheLine))
			}
			return f.load(from, s.tail)
		})
	}
	loop := func(vectors int) {
		countDown(left, vectors*lanes(), func() {
			for slot := range vectors {
				step(Step{slot: slot, index: index})
			}
			index.add(imm(vectors * vectorBytes()))
			indexInB.add(imm(vectors * f.bytes()))
		})
	}
	if perLine := cacheLine / f.bytes(); perLine > 1 {
		loop(perLine)
	}
	loop(1)
	if f.storage == asLanes {
		when(left, gt, imm(0), func() {
			step(Step{index: index, tail: &Tail{left, target.firstLanes(left)}})
		})
	}
}

// A record is a pointer to a struct of package gemm.
type record struct {
	base Int
	typ  string
}

func (r record) field(name string) Addr { return field(r.base, r.typ+"_"+name) }
func (r record) get(name string) Int    { return loadInt(r.field(name)) }

// item is element i of an array of pointers.
func (r record) item(name string, i int) Int { return loadInt(r.field(name).plus(8 * i)) }

func (r record) items(name string, n int) []Int {
	all := make([]Int, n)
	for i := range all {
		all[i] = r.item(name, i)
	}
	return all
}

func (f numberFormat) dots() {
	args := record{pointer("d"), "dotArgs"}
	when(args.get("vectors"), le, imm(1), func() { f.dotGroups(args, 1) })
	when(args.get("vectors"), gt, imm(1), func() { f.dotGroups(args, 2) })
}

func (f numberFormat) dotGroups(args record, vectors int) {
	rows, xs, written := args.items("rows", dotRows), args.items("x", vectors), copyInt(imm(0))
	countDown(args.get("groups"), 1, func() {
		sums := variables(vectors*dotRows, num(0))
		f.sweep(args.get("depth"), func(s Step, read func(Int) Vec) {
			var x []Vec
			for _, base := range xs {
				x = append(x, s.load(base))
			}
			for r, row := range rows {
				w := read(row)
				for v := range x {
					accumulate(sums[v*dotRows+r], w, x[v])
				}
			}
		})
		for i, sum := range sums {
			storeFirst(at(args.item("y", i), 0).indexed(written), acrossLanes(sum, add))
		}
		written.add(imm(laneBytes()))
		stride := args.get("stride")
		for _, row := range rows {
			row.add(stride)
		}
	})
}

func (f numberFormat) addRows() {
	args, weights := record{pointer("r"), "rowArgs"}, make([]Vec, addedRows)
	for i := range weights {
		weights[i] = broadcast(at(args.item("weights", i), 0))
	}
	y, rows := args.get("y"), args.items("rows", addedRows)
	f.sweep(args.get("cols"), func(s Step, read func(Int) Vec) {
		sum := variable(num(0))
		for i, row := range rows {
			accumulate(sum, read(row), weights[i])
		}
		s.store(y, add(sum, s.load(y)))
	})
}

// strips moves the pointers in its arguments on to the last product.
func (f numberFormat) strips() {
	args := record{pointer("s"), "stripArgs"}
	count := args.get("count")
	countDown(count, 1, func() {
		left, index, b := args.get("cols"), copyInt(imm(0)), args.get("b")
		for _, vectors := range []int{2, 1} {
			countDown(left, vectors*lanes(), func() {
				f.stripTile(args, b, vectors, Step{index: index})
				index.add(imm(vectors * vectorBytes()))
				b.add(imm(vectors * f.bytes()))
			})
		}
		if f.storage == asLanes {
			when(left, gt, imm(0), func() {
				tail := Tail{left, target.firstLanes(left)}
				f.stripTile(args, b, 1, Step{index: index, tail: &tail})
			})
		}
		advance := func(name string, pointers int) {
			next := args.get(name + "Next")
			for i := range pointers {
				storeInt(args.field(name).plus(8*i), args.item(name, i).plus(next))
			}
		}
		when(count, gt, imm(1), func() {
			advance("a", stripRows)
			advance("b", 1)
			advance("c", stripRows)
		})
	})
}

// stripTile computes the vectors of C from step s on.
func (f numberFormat) stripTile(args record, firstOfB Int, vectors int, s Step) {
	sums := make([][]Vec, stripRows)
	for i := range sums {
		sums[i] = variables(vectors, num(0))
	}
	eachSum := func(body func(sum Vec, row Int, s Step)) {
		for i := range sums {
			row := args.item("c", i)
			for s.slot = range vectors {
				body(sums[i][s.slot], row, s)
			}
		}
	}
	a, b, offset := args.items("a", stripRows), copyInt(firstOfB), copyInt(imm(0))
	countDown(args.get("depth"), 1, func() {
		row := make([]Vec, vectors)
		for v := range row {
			row[v] = f.load(at(b, v*f.bytes()), s.tail)
		}
		for i := range sums {
			target.accumulateScaled(sums[i], row, at(a[i], 0).indexed(offset))
		}
		offset.add(args.get("aStride"))
		b.add(args.get("bStride"))
	})
	// Rows may repeat, so all are read before any is written.
	when(args.get("accumulate"), gt, imm(0), func() {
		eachSum(func(sum Vec, row Int, s Step) { assign(sum, add(sum, s.load(row))) })
	})
	eachSum(func(sum Vec, row Int, s Step) { s.store(row, sum) })
}
