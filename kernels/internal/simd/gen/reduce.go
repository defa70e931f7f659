package main

import "math"

func init() {
	lowest := num(math.Inf(-1))
	generate("simd/reduce",
		routine{signature: "Sum(x []float32) float32", doc: "adds up x.",
			body: reduction(num(0), add, func(o operands, total Vec) {
				assign(total, add(total, o.get("x")))
			})},
		routine{signature: "Max(x []float32) float32", doc: "is the largest element: NaN if any is, and -Inf if there are none.",
			body: reduction(lowest, maximum, func(o operands, total Vec) {
				assign(total, maximum(total, o.padded(o.get("x"), lowest)))
			})},
		routine{signature: "Dot(a, b []float32) float32", doc: "adds up a·b. It may flush denormals.", flush: true,
			body: reduction(num(0), add, func(o operands, total Vec) {
				accumulate(total, o.get("a"), o.get("b"))
			})},
		routine{signature: "SumSquares(x []float32) float32", doc: "adds up x². It may flush denormals.", flush: true,
			body: reduction(num(0), add, func(o operands, total Vec) {
				x := o.get("x")
				accumulate(total, x, x)
			})},
		routine{signature: "ExpSum(dst, x []float32, shift float32) float32", flush: true,
			doc:  "sets dst = exp(x - shift) and adds it up. It may flush denormals, and overflow from x - shift = 88 on.",
			body: expSum},
	)
}

func expSum() {
	total := variable(num(0))
	interleaveOperands(func(o operands) {
		e := expNormal(atMost(sub(o.get("x"), o.get("shift")), num(89)))
		o.set("dst", e)
		accumulate(total, o.padded(e, num(0)), num(1))
	})
	result(acrossLanes(total, add))
}
