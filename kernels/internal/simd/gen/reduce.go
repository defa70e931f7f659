package main

import "math"

func init() {
	lowest, highest := math.Inf(-1), math.Inf(1)
	generate("simd/reduce",
		routine{signature: "Sum(x []T) T", doc: "adds up x.",
			body: reduction(0, add, func(o operands, total Vec) {
				assign(total, add(total, o.get("x")))
			})},
		routine{signature: "Max(x []T) T",
			doc: "is the largest element: NaN if any is, and -Inf if there are none.",
			body: reduction(lowest, maximum, func(o operands, total Vec) {
				assign(total, maximum(total, o.padded(o.get("x"), num(lowest))))
			})},
		routine{signature: "Min(x []T) T",
			doc: "is the least element: NaN if any is, and +Inf if there are none.",
			body: reduction(highest, minimum, func(o operands, total Vec) {
				assign(total, minimum(total, o.padded(o.get("x"), num(highest))))
			})},
		routine{signature: "Product(x []float64) float64",
			doc: "multiplies x together.", double: true,
			body: reduction(1, mul, func(o operands, total Vec) {
				assign(total, mul(total, o.padded(o.get("x"), num(1))))
			})},
		routine{signature: "Dot(a, b []T) T",
			doc: "adds up a·b. It may flush denormals.", flush: true,
			body: reduction(0, add, func(o operands, total Vec) {
				accumulate(total, o.get("a"), o.get("b"))
			})},
		routine{signature: "SumSquares(x []T) T",
			doc: "adds up x². It may flush denormals.", flush: true,
			body: reduction(0, add, func(o operands, total Vec) {
				x := o.get("x")
				accumulate(total, x, x)
			})},
		routine{signature: "ExpSum(dst, x []T, shift T) T", flush: true,
			doc:  "sets dst = exp(x - shift) and adds it up. It may flush denormals, and overflow from x - shift = 88 on.",
			body: expSum},
	)
}

func expSum() {
	total := variable(num(0))
	interleaveOperands(func(o operands) {
		e := expNormal(atMost(sub(o.get("x"), o.get("shift")), num(byPrecision(89, 710))))
		o.set("dst", e)
		accumulate(total, o.padded(e, num(0)), num(1))
	})
	result(acrossLanes(total, add))
}
