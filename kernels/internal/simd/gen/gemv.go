package main

// Both kernels here wait on memory, which delivers most when several long runs
// are read side by side.

func dots() {
	args := pointer("d")
	when(loadInt(field(args, "dotArgs_vectors")), le, imm(1), func() { dotGroups(args, 1) })
	when(loadInt(field(args, "dotArgs_vectors")), gt, imm(1), func() { dotGroups(args, 2) })
}

func dotGroups(args Int, vectors int) {
	get := func(name string) Int { return loadInt(field(args, "dotArgs_"+name)) }
	pointers := func(name string, n int) []Int {
		all := make([]Int, n)
		for i := range all {
			all[i] = loadInt(field(args, "dotArgs_"+name).plus(8 * i))
		}
		return all
	}
	rows, xs, written := pointers("rows", dotRows), pointers("x", vectors), copyInt(imm(0))
	countDown(get("groups"), 1, func() {
		sums := variables(vectors*dotRows, num(0))
		sweep(get("depth"), perLine(), func(s Step) {
			var x []Vec
			for _, base := range xs {
				x = append(x, s.load(base))
			}
			for r, row := range rows {
				prefetchAhead(s, row)
				w := s.load(row)
				for v := range x {
					accumulate(sums[v*dotRows+r], w, x[v])
				}
			}
		})
		for i, sum := range sums {
			storeFirst(at(loadInt(field(args, "dotArgs_y").plus(8*i)), 0).indexed(written),
				acrossLanes(sum, add))
		}
		written.add(imm(4))
		stride := inBytes(get("stride"))
		for _, row := range rows {
			row.add(stride)
		}
	})
}

func addRows() {
	y, args := pointer("y"), pointer("r")
	rows, weights := make([]Int, addedRows), make([]Vec, addedRows)
	for i := range rows {
		rows[i] = loadInt(field(args, "rowArgs_rows").plus(8 * i))
		weights[i] = broadcast(field(args, "rowArgs_weights").plus(4 * i))
	}
	sweep(length("y"), perLine(), func(s Step) {
		sum := variable(num(0))
		for i, row := range rows {
			prefetchAhead(s, row)
			accumulate(sum, s.load(row), weights[i])
		}
		s.store(y, add(sum, s.load(y)))
	})
}

// perLine is the number of vectors in a cache line.
func perLine() int { return cacheLine / vectorBytes() }

func prefetchAhead(s Step, row Int) {
	if s.slot == 0 && s.tail == nil {
		prefetch(s.in(row).plus(8 * cacheLine))
	}
}
