package main

import "math"

// These routines work on the rows of channels-last images: a pixel's n channels, for many pixels.
func init() {
	generate("vision/channels",
		routine{
			signature: "addProducts(dst *float32, dstStride int, a *float32, aStride int, b *float32, bStride, rows, n int)",
			doc:       "adds a·b to dst, row after row. Any stride may be zero.",
			body: func() {
				dst, a, b := pointer("dst"), pointer("a"), pointer("b")
				strides := []Int{strideArg("dstStride"), strideArg("aStride"), strideArg("bStride")}
				eachRow([]Int{dst, a, b}, strides, func(s Step) {
					s.store(dst, fma(s.load(a), s.load(b), s.load(dst)))
				})
			},
		},
		routine{
			signature: "addMoments(sums, products, a, aCenter, b, bCenter *float32, rows, n int)",
			doc:       "adds up a - aCenter in sums, and (a - aCenter)·(b - bCenter) in products, over the rows of a and b.",
			body: func() {
				sums, products, a, b := pointer("sums"), pointer("products"), pointer("a"), pointer("b")
				aCenter, bCenter, stride := pointer("aCenter"), pointer("bCenter"), strideArg("n")
				eachRow([]Int{a, b}, []Int{stride, stride}, func(s Step) {
					centered := sub(s.load(a), s.load(aCenter))
					s.store(sums, add(centered, s.load(sums)))
					s.store(products, fma(centered, sub(s.load(b), s.load(bCenter)), s.load(products)))
				})
			},
		},
		routine{
			signature: "rescale(dst, x, center, scale, shift *float32, rows, n int)",
			doc:       "sets each row of dst to (x - center)·scale + shift.",
			body:      func() { rescale(false) },
		},
		routine{
			signature: "rescalePlus(dst, x, center, scale, shift, dy, gain *float32, rows, n int)",
			doc:       "sets each row of dst to (x - center)·scale + shift + dy·gain.",
			body:      func() { rescale(true) },
		},
		routine{
			signature: "finishPixels(y *float32, stride int, center, scale, shift, residual *float32, residualStride int, floor float32, rows, n int)",
			doc:       "sets each row of y to (y - center)·scale + shift + residual, or to floor if that is more.",
			body: func() {
				center, scale, shift := pointer("center"), pointer("scale"), pointer("shift")
				y, residual, floor := pointer("y"), pointer("residual"), floatArg("floor")
				strides := []Int{strideArg("stride"), strideArg("residualStride")}
				eachRow([]Int{y, residual}, strides, func(s Step) {
					normalized := fma(sub(s.load(y), s.load(center)), s.load(scale), s.load(shift))
					s.store(y, atLeast(add(normalized, s.load(residual)), floor))
				})
			},
		},
		routine{
			signature: "windowMax(dst, x *float32, rows, rowStride, columns, columnStride, n int)",
			doc:       "sets dst to the largest of rows × columns pixels. NaN wins.",
			body: func() {
				sweep(intArg("n"), 1, func(s Step) { s.store(pointer("dst"), largestTap(s)) })
			},
		},
		routine{
			signature: "windowMaxGrad(dx, dy, x *float32, rows, rowStride, columns, columnStride, n int)",
			doc:       "adds dy to dx, which is laid out as x is, at the first pixel that windowMax would take.",
			body: func() {
				apart := pointer("dx")
				apart.sub(pointer("x"))
				sweep(intArg("n"), 1, func(s Step) {
					largest, g := largestTap(s), variable(s.load(pointer("dy")))
					eachTap(func(x Int) {
						v, dx := s.load(x), x.plus(apart)
						share := choose(is(v, eq, v), choose(is(v, eq, largest), g, num(0)), g)
						s.store(dx, add(s.load(dx), share))
						assign(g, xor(g, share))
					})
				})
			},
		},
	)
}

// eachRow sweeps the parameter n for each of the parameter rows, moving the pointers
// on by their strides.
func eachRow(pointers, strides []Int, body func(s Step)) {
	countDown(intArg("rows"), 1, func() {
		sweep(intArg("n"), 2, body)
		for i, p := range pointers {
			p.add(strides[i])
		}
	})
}

func rescale(plus bool) {
	center, scale, shift, stride := pointer("center"), pointer("scale"), pointer("shift"), strideArg("n")
	moving := []Int{pointer("dst"), pointer("x")}
	var gain Int
	if plus {
		moving, gain = append(moving, pointer("dy")), pointer("gain")
	}
	eachRow(moving, []Int{stride, stride, stride}, func(s Step) {
		y := fma(sub(s.load(moving[1]), s.load(center)), s.load(scale), s.load(shift))
		if plus {
			y = fma(s.load(moving[2]), s.load(gain), y)
		}
		s.store(moving[0], y)
	})
}

func eachTap(body func(x Int)) {
	row, rowStride, columnStride := pointer("x"), strideArg("rowStride"), strideArg("columnStride")
	countDown(intArg("rows"), 1, func() {
		x := copyInt(row)
		countDown(intArg("columns"), 1, func() {
			body(x)
			x.add(columnStride)
		})
		row.add(rowStride)
	})
}

func largestTap(s Step) Vec {
	largest := variable(num(math.Inf(-1)))
	eachTap(func(x Int) { assign(largest, maximum(largest, s.load(x))) })
	return largest
}
