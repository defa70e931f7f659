package main

import "math"

func init() {
	generate("simd/rows",
		foldRows("sum", "Sum", 0, add),
		foldRows("max", "Max", math.Inf(-1), maximum),
		foldRows("min", "Min", math.Inf(1), minimum),
		routine{
			signature: "addSeven(totals, x []T, stride int)",
			doc:       "adds seven rows of x to totals, one after another.",
			body:      addSeven,
		},
		routine{
			signature: "sumEights(dst, x []T, width int)",
			doc:       "sets each row of dst to the sum of the next eight rows of x.",
			body:      sumEights,
		},
		routine{
			signature: "widenedProduct(x []float32, last *float64) float64", double: true,
			doc:  "is the Product of x, a whole number of vectors, and of one more vector at last.",
			body: widenedProduct,
		},
	)
}

func widenedProduct() {
	x, left, totals := pointer("x"), length("x"), variables(4, num(1))
	for _, inUse := range [][]Vec{totals, totals[:1]} {
		countDown(left, len(inUse)*lanes(), func() {
			for i, total := range inUse {
				assign(total, mul(total, loadAs(asFloat32, at(x, i*lanes()*asFloat32.size()))))
			}
			x.add(imm(len(inUse) * lanes() * asFloat32.size()))
		})
	}
	assign(totals[0], mul(totals[0], load(at(pointer("last"), 0))))
	result(acrossLanes(fold(totals, mul), mul))
}

func foldRows(prefix, like string, initial float64, combine func(a, b Vec) Vec) routine {
	return routine{
		signature: prefix + "Rows(dst, x []T, width int)",
		doc:       "sets each element of dst to the " + like + " of the next width elements of x.",
		body: func() {
			dst, x, rows := pointer("dst"), pointer("x"), length("dst")
			width, stride := intArg("width"), strideArg("width")
			countDown(rows, 1, func() {
				totals := variables(4, num(initial))
				sweep(width, len(totals), func(s Step) {
					assign(totals[s.slot], combine(totals[s.slot], s.padded(s.load(x), num(initial))))
				})
				storeFirst(at(dst, 0), acrossLanes(fold(totals, combine), combine))
				dst.add(imm(laneBytes()))
				x.add(stride)
			})
		},
	}
}

func addSeven() {
	totals, x, stride := pointer("totals"), pointer("x"), strideArg("stride")
	sweep(length("totals"), 2, func(s Step) {
		total, row := s.load(totals), copyInt(x)
		for range 7 {
			total = add(total, s.load(row))
			row.add(stride)
		}
		s.store(totals, total)
	})
}

// sumEights adds as three rounds would that each add the second half to the first.
func sumEights() {
	dst, x, left := pointer("dst"), pointer("x"), length("dst")
	width, stride := intArg("width"), strideArg("width")
	while(left, gt, imm(0), func() {
		sweep(width, 1, func(s Step) {
			var rows []Vec
			row := copyInt(x)
			for range 8 {
				rows = append(rows, s.load(row))
				row.add(stride)
			}
			for half := 4; half > 0; half /= 2 {
				for i := range half {
					rows[i] = add(rows[i], rows[i+half])
				}
			}
			s.store(dst, rows[0])
		})
		for range 8 {
			x.add(stride)
		}
		dst.add(stride)
		left.sub(width)
	})
}
